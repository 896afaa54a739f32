"""Ways to open a warehouse. Each imports its engine, so that a run loads only the one that it uses."""

from collections.abc import Mapping
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from gapwatch.config.watched import Watched
from gapwatch.warehouse.protocol import Warehouse

if TYPE_CHECKING:
    from gapwatch.warehouse.bigquery.client import BigQuery

LOCAL_EXPORT = "local.export"
LOCAL_TABLE = "local.files.data"


def connect_bigquery(entry: Watched, endpoint: str, dataset_or_table_id: str) -> "BigQuery":
    """Open BigQuery with the entry's credentials.

    The data's own project pays, unless the entry names another. A bare project will do for `list_datasets`.
    """
    from gapwatch.warehouse.bigquery.client import BigQuery

    return BigQuery(entry, endpoint, dataset_or_table_id)


def connect_export_files(path: Path) -> tuple[Warehouse, str]:
    """Open a folder of export files, or one file of many days, and name the dataset that stands for it."""
    return connect_folders({LOCAL_EXPORT: path}), LOCAL_EXPORT


def connect_table_files(path: Path, time_column: str, zone: tzinfo) -> tuple[Warehouse, str]:
    """Open a Parquet, JSON or CSV file, or a folder of them, and name the table that stands for it."""
    from gapwatch.warehouse.local.engine import LocalWarehouse
    from gapwatch.warehouse.local.watched_files import WatchedFiles

    dataset, _, name = LOCAL_TABLE.rpartition(".")
    return LocalWarehouse({dataset: WatchedFiles(path, name, time_column, zone)}), LOCAL_TABLE


def connect_folders(folders: Mapping[str, Path]) -> Warehouse:
    """Open local datasets. Each is a folder, where tables are written as Parquet, or an export in one file."""
    from gapwatch.warehouse.local.datasets import dataset_at
    from gapwatch.warehouse.local.engine import LocalWarehouse

    return LocalWarehouse({dataset: dataset_at(path) for dataset, path in folders.items()})
