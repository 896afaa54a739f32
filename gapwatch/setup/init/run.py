"""`gapwatch init`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from gapwatch.config import load
from gapwatch.config.root import Config
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import MINUTE
from gapwatch.setup.init.discover import FoundExport, examine, export_datasets
from gapwatch.setup.init.write import add_entries, new_config_text

DEADLINE = 15 * MINUTE


@dataclass(frozen=True)
class Search:
    """Where `init` looks for exports, and the settings that it gives them."""

    projects: Sequence[str] = ()
    datasets: Sequence[str] = ()
    paths: Sequence[Path] = ()
    # Property keys for every new entry, such as `credentials`.
    shared: Mapping[str, Any] = field(default_factory=dict)
    endpoints: Mapping[str, str] = field(default_factory=dict)


@dataclass
class InitResult:
    """What `init` added to the config, and what it did not."""

    added: dict[str, FoundExport] = field(default_factory=dict)
    # Exports that the config already had.
    kept: list[str] = field(default_factory=list)
    # By project, dataset or path.
    failures: dict[str, GapwatchError] = field(default_factory=dict)


def init(
    path: Path, search: Search, now: datetime, *, add: bool, force: bool, progress: Progress = unreported
) -> InitResult:
    """Find exports and write the config. One that cannot be read is left out, and the rest are written."""
    if path.exists() and not (add or force):
        raise UsageError(f"{path} already exists.", "Use --add to append new properties, or --force to replace it.")
    is_adding = add and path.exists()
    raw = (load.read_yaml(path) if is_adding else None) or {}
    has_entries = not isinstance(raw, dict) or raw.get("properties") or raw.get("tables")
    known = load.validate(raw, path.parent, str(path)).properties if has_entries else ()
    places = {entry.place for entry in known}

    def trial(dataset: str | None = None, files: Path | None = None) -> Config:
        endpoints = (raw.get("endpoints") or {}) | dict(search.endpoints)
        entry = load.export_entry(dataset, files) | dict(search.shared)
        for key in ("path", "credentials"):
            entry[key] = entry.get(key) and Path(entry[key]).absolute()
        entry = {key: value for key, value in entry.items() if value}
        config = {"defaults": raw.get("defaults"), "endpoints": endpoints, "properties": [entry]}
        return load.validate(config, path.parent, "Options")

    result = InitResult()
    trials = [trial(files=one) for one in search.paths] + [trial(dataset=one) for one in search.datasets]
    for project in search.projects:
        access = trial(dataset=f"{project}.analytics")
        try:
            trials += [trial(dataset=one) for one in export_datasets(access, access.properties[0], project)]
        except GapwatchError as error:
            result.failures[project] = error
    new: dict[str, Config] = {}
    for config in trials:
        place = config.properties[0].place
        if place in places:
            result.kept.append(place)
        else:
            new[place] = config
    examined = fleet.all_of(list(new.values()), lambda one: examine(one, one.properties[0], now), DEADLINE, progress)
    result.failures |= {label: one for label, one in zip(new, examined, strict=True) if isinstance(one, GapwatchError)}
    if found := [one for one in examined if isinstance(one, FoundExport)]:
        text = path.read_bytes() if is_adding else new_config_text()
        result.added = dict(zip(add_entries(path, text, found, search.shared, search.endpoints), found, strict=True))
    elif not (result.kept or result.failures):
        raise GapwatchError(
            f"No analytics_<number> dataset was found in {', '.join(search.projects)}.",
            "Only datasets that you may read are listed: grant roles/bigquery.dataViewer, or check the project.",
        )
    return result
