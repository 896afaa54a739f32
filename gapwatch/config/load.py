"""Building a Config from a YAML file, or from command-line options."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError

MAX_CONFIG_BYTES = 2 * 2**20
MAX_CONFIG_VALUES = 200_000


def load(path: Path) -> Config:
    return validate(read_yaml(path), path.parent, str(path))


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MiB.", "Is it the config file?")
        raw = YAML(typ="safe").load(path.read_bytes())
        _refuse_if_huge(raw, path)
        return raw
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


def _refuse_if_huge(raw: Any, path: Path) -> None:
    """Refuse a config with too many values: YAML's aliases let a few lines stand for billions."""
    pending = [raw]
    for _ in range(MAX_CONFIG_VALUES):
        if not pending:
            return
        value = pending.pop()
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(pending) > MAX_CONFIG_VALUES:
            break
    raise UsageError(f"{path} is too large: over {MAX_CONFIG_VALUES:,} values.", "Split it into several configs.")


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
