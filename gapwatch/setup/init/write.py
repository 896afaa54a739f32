"""Write a new config, or add to one while keeping its comments."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from gapwatch.config import load
from gapwatch.core.errors import GapwatchError
from gapwatch.core.files.writing import replacing
from gapwatch.core.text import counted
from gapwatch.setup.init.discover import FoundExport

HEADER = """\
# Test this with `gapwatch doctor`, then run `gapwatch check` every 5 minutes.
state: gapwatch.db  # or gs://bucket/prefix, on a host that keeps no files
"""
SLACK = "slack:\n  webhook_url: ${SLACK_WEBHOOK_URL}\n"
NO_SLACK = "# Alerts are printed until you turn these two lines on.\n# slack:\n#   webhook_url: ${SLACK_WEBHOOK_URL}\n"


def new_config_text() -> str:
    return HEADER + (SLACK if os.environ.get("SLACK_WEBHOOK_URL") else NO_SLACK) + "properties:\n"


def add_entries(
    path: Path, text: str | bytes, found: Iterable[FoundExport], shared: Mapping[str, Any], endpoints: Mapping[str, str]
) -> list[str]:
    """Write `text` to `path` with these entries added, and return their names. `shared` goes in each entry."""
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.preserve_quotes, yaml.width = True, 4096
    document = yaml.load(text) or CommentedMap()
    entries = document["properties"] = document.get("properties") or CommentedSeq()
    taken = {str(entry.get("name")) for entry in [*entries, *(document.get("tables") or ())]}
    names = []
    for one in found:
        candidates = (one.site, one.entry.name, *(f"{one.entry.name}-{n}" for n in range(2, len(taken) + 3)))
        names.append(next(name for name in candidates if name and name not in taken))
        taken.add(names[-1])
        entries.append(_entry(names[-1], one, shared, path.parent))
    if endpoints:
        document["endpoints"] = document.get("endpoints") or {}
        document["endpoints"].update(endpoints)
    load.validate(document, path.parent, str(path))
    yaml.dump(document, written := io.StringIO())
    _replace(path, written.getvalue())
    return names


def _entry(name: str, found: FoundExport, shared: Mapping[str, Any], folder: Path) -> CommentedMap:
    entry = CommentedMap(name=name)
    entry.yaml_add_eol_comment("as alerts will call it", "name", column=0)
    source = "path" if found.entry.path else "dataset"
    entry[source] = _from(folder, found.entry.path) if found.entry.path else found.entry.dataset
    entry.yaml_add_eol_comment(f"{' and '.join(found.kinds)}, {counted(found.days, 'day')}", source, column=0)
    if found.location:
        entry["location"] = found.location
    entry["timezone"] = found.zone if found.zone_is_certain else None
    if not found.zone_is_certain:
        entry.yaml_add_eol_comment(f"the data shows {found.zone}: best name it, as in Europe/Paris", "timezone", 0)
    entry["events"] = CommentedSeq(found.events)
    entry["events"].fa.set_flow_style()
    given = ((key, value) for key, value in shared.items() if key != "timezone")
    entry.update({key: _from(folder, value) if isinstance(value, Path) else value for key, value in given})
    return entry


def _from(folder: Path, path: Path) -> str:
    """A path for the config: relative if it lies under the config's folder, so that the two can move together."""
    folder, path = folder.resolve(), path.resolve()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _replace(path: Path, text: str) -> None:
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    except OSError as error:
        raise GapwatchError(f"Cannot write {path}: {error.strerror}.", "Choose another place with --config.") from None
