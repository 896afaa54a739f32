"""Building a Config from a YAML file, or from command-line options."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent

from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError

MAX_CONFIG_BYTES = 2 * 2**20
MAX_CONFIG_VALUES = 100_000


class _TooLargeError(Exception):
    """The config has more than MAX_CONFIG_VALUES."""


class _CountingComposer(Composer):
    """Stops parsing at the limit. An alias counts as all that it stands for, which can be billions."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.parser.check_event(AliasEvent), self._values
        node = super().compose_node(parent, index)
        # An alias inside its own anchor has no size yet, and no end.
        self._values += self._sizes.get(id(node), MAX_CONFIG_VALUES) if is_alias else 1
        self._sizes[id(node)] = self._values - before
        if self._values > MAX_CONFIG_VALUES:
            raise _TooLargeError
        return node


def load(path: Path) -> Config:
    return validate(read_yaml(path), path.parent, str(path))


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MiB.", "Is it the config file?")
        yaml = YAML(typ="safe", pure=True)
        yaml.Composer = _CountingComposer
        return yaml.load(path.read_bytes())
    except _TooLargeError:
        raise UsageError(
            f"{path} is too large: over {MAX_CONFIG_VALUES:,} keys and values.", "Split it into several configs."
        ) from None
    except FileNotFoundError:
        raise UsageError(f"There is no config at {path}.", "Run `gapwatch init`, or give --config FILE.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Give a readable file with --config.") from None
    except MarkedYAMLError as error:
        # The parser's own message quotes the file, which may hold a secret.
        problem = "a key is given twice" if isinstance(error, DuplicateKeyError) else "this is not valid YAML"
        raise UsageError(
            f"{path}, line {error.problem_mark.line + 1}: {problem}.",
            'Indent with spaces, and quote values inside {…} or […], as in "${VAR}".',
        ) from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply.", "A config needs no more than six levels.") from None
    except (YAMLError, ValueError, TypeError):
        raise UsageError(f"{path} is not UTF-8 or UTF-16 YAML.", "Save it as UTF-8.") from None


def export_entry(dataset: str | None = None, path: Path | None = None) -> dict[str, Any]:
    """The entry for an export that was named on the command line."""
    if path and not path.exists():
        raise UsageError(f"There is no export at {path}.", "Give a folder of events_YYYYMMDD files, or one file.")
    name = path.resolve().name.partition(".")[0] if path else str(dataset).rpartition(".")[2]
    return {"name": name[:70] or "export", "dataset": dataset, "path": path}


def validate(raw: Any, folder: Path, origin: str) -> Config:
    """Turn parsed YAML into a Config, or raise its first mistake.

    Relative paths start at `folder`. `origin` names the source in errors.
    """
    try:
        return Config.model_validate({} if raw is None else raw, context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            problem = "expected `key: value` lines"
        elif first["type"] == "tuple_type":
            problem = "expected a list, with `- ` before each entry"
        parts = (origin, _place(raw, first["loc"]), problem if problem[-1] in ".?" else f"{problem}.")
        raise UsageError(": ".join(filter(None, parts))) from None


def _place(raw: Any, location: tuple[int | str, ...]) -> str:
    """Where an error is, such as properties[acme].slack: people know entries by name, not by number."""
    place = ""
    for step in location:
        if isinstance(step, str):
            place += f".{step}"
            raw = raw.get(step) if isinstance(raw, dict) else None
        elif isinstance(raw, list):
            raw = raw[step]
            place += f"[{raw.get('name', step + 1) if isinstance(raw, dict) else step + 1}]"
    return place.lstrip(".")
