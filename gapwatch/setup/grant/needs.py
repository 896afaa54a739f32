"""What the config's entries need of Google Cloud."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.ga4.output_dataset import REPORTING_PREFIX, output_dataset_id
from gapwatch.recover.shadow.tables import DATASET_PREFIX
from gapwatch.state.store import is_remote
from gapwatch.warehouse.bigquery.resources import project_of


class Resource(StrEnum):
    PROJECT = "project"
    DATASET = "dataset"
    BUCKET = "bucket"


@dataclass(frozen=True)
class Need:
    """One role on one resource."""

    role: str
    resource: Resource
    name: str
    # For a dataset that gapwatch writes: the export in whose location it must be made.
    beside: str | None = None


def needs(config: Config, reporting: Collection[str]) -> list[Need]:
    """`reporting` names the properties that write a reporting table. An entry with its own key needs nothing."""
    found = [need for entry in config.watched if not entry.credentials for need in _of_entry(entry, reporting)]
    if is_remote(config):
        found.append(Need("roles/storage.objectUser", Resource.BUCKET, config.state.split("/")[2]))
    return list(dict.fromkeys(found))


def apis(config: Config) -> list[str]:
    """Those to turn on in the account's own project."""
    names = ["iam", "bigquery"]
    names += ["analyticsdata", "analyticsadmin"] * any(entry.ga4_api for entry in config.properties)
    names += ["logging"] * any(entry.sgtm and entry.sgtm.project for entry in config.properties)
    return [f"{name}.googleapis.com" for name in names]


def _of_entry(entry: Property | WatchedTable, reporting: Collection[str]) -> Iterator[Need]:
    for dataset in _datasets_read(entry):
        yield Need("roles/bigquery.jobUser", Resource.PROJECT, entry.billing_project or project_of(dataset))
        yield Need("roles/bigquery.dataViewer", Resource.DATASET, dataset)
    if not isinstance(entry, Property):
        return
    if entry.sgtm and entry.sgtm.project:
        yield Need("roles/logging.viewer", Resource.PROJECT, entry.sgtm.project)
    written = [(DATASET_PREFIX, entry.recover.dataset)] * (entry.has("orders") or entry.has("sgtm"))
    written += [(REPORTING_PREFIX, entry.realtime.dataset)] * (entry.name in reporting)
    for prefix, configured in written if entry.dataset else ():
        dataset = output_dataset_id(entry, prefix, configured)
        yield Need("roles/bigquery.dataEditor", Resource.DATASET, dataset, entry.dataset)


def _datasets_read(entry: Property | WatchedTable) -> list[str]:
    if isinstance(entry, WatchedTable):
        return [entry.table.rpartition(".")[0]] if entry.table else []
    tables = [entry.orders and entry.orders.table, *(entry.sgtm.table if entry.sgtm else ())]
    return [*filter(None, [entry.dataset]), *(table.rpartition(".")[0] for table in tables if table)]
