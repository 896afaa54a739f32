"""Write docs/reference.md's lists of commands and config keys from the code: python docs/write_reference.py"""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, get_args

from pydantic import ByteSize
from pydantic.fields import FieldInfo
from typer.main import get_command

from gapwatch.cli.app import app
from gapwatch.config.root import Config
from gapwatch.config.section import Section
from gapwatch.config.watched import Watched
from gapwatch.core.text import size

PAGE = Path(__file__).with_name("reference.md")
MARKER = "<!-- Everything below is written by write_reference.py. -->"
# Described once, above the marker.
COMMON_OPTIONS = {"--config", "--help"}


def commands(group: Any = None, path: str = "gapwatch") -> Iterator[tuple[str, Any]]:
    for name, command in (group or get_command(app)).commands.items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def command_lines() -> Iterator[str]:
    yield "## Commands"
    for path, command in commands():
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        context = command.context_class(command)
        yield f"\n### `{' '.join([path, *command.collect_usage_pieces(context)[1:]])}`\n"
        yield " ".join(command.help.split())
        options = [one for one in command.params if one not in arguments and not COMMON_OPTIONS & set(one.opts)]
        if options:
            yield "\n| Option | Meaning |\n|---|---|"
        for option in options:
            usage = option.get_help_record(context)[0].replace("|", "\\|")
            yield f"| `{usage}` | {option.help} |"
        yield f"\n    {command.epilog.removeprefix('Example: ')}"


def section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def keys(model: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    # Inherited keys come first in a model, and an entry starts with its name.
    for name, field in sorted(model.model_fields.items(), key=lambda item: item[0] != "name"):
        yield prefix + name, field
        if inner := section_in(field.annotation):
            yield from keys(inner, f"{prefix}{name}.")


def default_of(field: FieldInfo) -> str:
    match field.default:
        case _ if field.is_required():
            return "required"
        case bool(flag):
            return f"`{str(flag).lower()}`"
        case _ if field.default_factory or not field.default:
            return ""
        case timedelta() as span:
            return f"`{span // timedelta(minutes=1)}m`"
        case ByteSize() as count:
            return f"`{size(count).replace('.0 ', '')}`"
        case tuple(values):
            return f"`[{', '.join(values)}]`"
    return f"`{field.default}`"


def key_lines() -> Iterator[str]:
    shared = Watched.model_fields
    groups = {
        "At the top level": [(key, f) for key, f in keys(Config) if not re.match(r"(properties|tables)\.", key)],
        "In `properties` and `tables`": [
            (key, f) for key, f in keys(Watched) if not re.match(r"(slack|webhook|notify)\.", key)
        ],
    }
    for name in ("properties", "tables"):
        entry = section_in(Config.model_fields[name].annotation)
        groups[f"In `{name}` only"] = [(key, f) for key, f in keys(entry) if key.partition(".")[0] not in shared]
    yield "\n## Config keys"
    for title, fields in groups.items():
        yield f"\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
        yield from (f"| `{key}` | {default_of(field)} | {field.description} |" for key, field in fields)


def page() -> str:
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    return "\n".join([written_by_hand + MARKER, "", *command_lines(), *key_lines(), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
