"""The datasets that gapwatch writes to: beside the export, never in it, and never over another's table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, NotFoundError, UsageError
from gapwatch.ga4.export import Export
from gapwatch.warehouse.connect import connect_folders
from gapwatch.warehouse.protocol import Expected, Row, Warehouse
from gapwatch.warehouse.table import Column, Table

OWNER_LABEL = "gapwatch_property"
EXPORT_DATASET = re.compile(r".*\.analytics_\d+")
REPORTING_PREFIX = "analytics_reporting"
LOCAL_OUTPUT = "local.output"


@dataclass(frozen=True)
class OutputDataset:
    """A dataset or folder in which gapwatch writes one property's tables."""

    warehouse: Warehouse
    dataset: str
    # The value of OWNER_LABEL on this property's tables.
    owner: str
    export: Export
    # For a `path` property, where the Parquet files go.
    folder: Path | None = None

    def describe(self, name: str) -> str:
        """What the user calls the table."""
        return str(self.folder / f"{name}.parquet") if self.folder else f"{self.dataset}.{name}"

    def existing(self, name: str) -> Table | None:
        """The table, if it is there. One that is not this property's is refused."""
        try:
            table = self.warehouse.describe(f"{self.dataset}.{name}")
        except NotFoundError:
            return None
        if (owner := table.labels.get(OWNER_LABEL)) != self.owner:
            whose = f"belongs to another property ({owner})" if owner else "was not written by gapwatch"
            raise GapwatchError(
                f"{self.describe(name)} {whose}, so it was left as it is.",
                "Name another table in the config, or delete this one.",
            )
        return table

    def replace(
        self,
        name: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        expected: Expected | None = None,
        /,
        **labels: str,
    ) -> None:
        """Create the table, or overwrite it in one step if it is this property's."""
        labels[OWNER_LABEL] = self.owner
        self.warehouse.replace_table(self._prepared(name), columns, rows, labels, expected)

    def append(
        self,
        name: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        expected: Expected | None = None,
        /,
        **labels: str,
    ) -> None:
        """Create the table, or add to it in one step if it is this property's."""
        labels[OWNER_LABEL] = self.owner
        self.warehouse.append_rows(self._prepared(name), columns, rows, labels, expected)

    def _prepared(self, name: str) -> str:
        if not self.existing(name):
            self.warehouse.create_dataset(self.dataset, self.export.warehouse.location(self.export.dataset))
        return f"{self.dataset}.{name}"


def open_output_dataset(
    entry: Property, export: Export, prefix: str, dataset: str | None, folder: Path | None
) -> OutputDataset:
    """Where to write: the configured `dataset` or `folder`, else `<prefix>_<number>` beside the export."""
    owner = _owner(entry)
    if entry.path:
        source = entry.path.resolve()
        folder = folder or source.parent / f"{prefix}_{owner}"
        if folder.resolve().is_relative_to(source):
            raise UsageError(
                f"{folder} is in {entry.name}'s export, which is never written to.", "Name another folder."
            )
        return OutputDataset(connect_folders({LOCAL_OUTPUT: folder}), LOCAL_OUTPUT, owner, export, folder)
    return OutputDataset(export.warehouse, output_dataset_id(entry, prefix, dataset), owner, export)


def output_dataset_id(entry: Property, prefix: str, dataset: str | None) -> str:
    """For a property in BigQuery."""
    assert entry.dataset
    dataset = dataset or f"{prefix}_{_owner(entry)}"
    if "." not in dataset:
        dataset = f"{entry.dataset.rpartition('.')[0]}.{dataset}"
    if dataset == entry.dataset or EXPORT_DATASET.fullmatch(dataset):
        raise UsageError(f"{dataset} is a GA4 export, which is never written to.", "Name another dataset.")
    return dataset


def _owner(entry: Property) -> str:
    return entry.known_id or _tag(entry.name)


def _tag(name: str) -> str:
    """A name that is fit for a dataset and a label. Two names never share one."""
    slug = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40]
    return slug if slug == name else f"{slug}_{sha256(name.encode()).hexdigest()[:8]}"


def reporting_dataset(entry: Property, export: Export) -> OutputDataset:
    return open_output_dataset(entry, export, REPORTING_PREFIX, entry.realtime.dataset, entry.realtime.folder)
