"""One property's shadow tables and their view."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from hashlib import sha256
from itertools import chain
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.progress import Progress
from gapwatch.core.time import Window
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import TABLE_NAME
from gapwatch.ga4.output_dataset import open_output_dataset
from gapwatch.orders.order import NO_ID
from gapwatch.recover.shadow import events, purchases
from gapwatch.recover.shadow.export_columns import FORMAT_LABEL, FORMAT_VERSION
from gapwatch.recover.transaction import Transaction
from gapwatch.sgtm.event import LoggedEvent
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Table
from gapwatch.warehouse.templates import render

# Long enough for an ordinary run to end, and short enough that runs do not pile up behind one that hangs.
LOCK_WAIT_SECONDS = 600
DATASET_PREFIX = "analytics_recovered"
LABELS = {FORMAT_LABEL: FORMAT_VERSION}
LAST_CLICK = "session_traffic_source_last_click"


@contextmanager
def one_at_a_time(entry: Property, progress: Progress) -> Iterator[None]:
    """Hold a lock, so that one user's runs for an export take turns.

    Other users' runs can only be noticed, just before the table is replaced.
    """
    whose = ascii((os.environ.get("HOME"), entry.place))
    progress("Waiting for any other run", 0, None)
    try:
        lock = FileLock(Path(gettempdir(), f"gapwatch-recover-{sha256(whose.encode()).hexdigest()[:16]}.lock"))
        held = lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise GapwatchError(
            f"Another `recover` of {entry.name} is still running after {LOCK_WAIT_SECONDS:g} s, so nothing was done.",
            "Run this again when it has ended.",
        ) from None
    except OSError as error:
        raise GapwatchError(f"Cannot make a lock file: {error.strerror}.", "Set TMPDIR to a writable folder.") from None
    with held:
        yield


class ShadowTables:
    """Reads and writes the tables that `recover` keeps beside a property's export."""

    def __init__(self, entry: Property, export: Export) -> None:
        """Refuses a table or a view that is not this property's, before anything is read or written."""
        self.names = names = entry.recover
        self.output_dataset = open_output_dataset(entry, export, DATASET_PREFIX, names.dataset, names.path)
        self._export = export
        self._warehouse = self.output_dataset.warehouse
        self.table = self.existing(names.table)
        self.table_id = f"{self.output_dataset.dataset}.{names.table}"
        # Files have no views.
        self.view_id = None if entry.path else f"{self.output_dataset.dataset}.{names.view}"
        if self.view_id and not self.table:
            self._refuse_anothers_view(self.view_id)

    def existing(self, name: str) -> Table | None:
        table = self.output_dataset.existing(name)
        if table and table.labels.get(FORMAT_LABEL) != FORMAT_VERSION:
            raise GapwatchError(
                f"{self.output_dataset.describe(name)} is in a format that this gapwatch does not know.",
                "Upgrade gapwatch, or name another table in the config.",
            )
        return table

    def _refuse_anothers_view(self, view_id: str) -> None:
        try:
            self._warehouse.describe(view_id)
        except NotFoundError:
            return
        raise GapwatchError(
            f"{view_id} exists, but not for this property's table, so it was left as it is.",
            "Name another under recover.view, or delete this one.",
        )

    def read(self) -> list[Transaction]:
        rows = self._warehouse.query(purchases.table_query(self.table_id)) if self.table else ()
        try:
            return list(map(purchases.from_row, rows))
        except (TypeError, ValueError, KeyError):
            raise GapwatchError(
                f"{self.output_dataset.describe(self.names.table)} has a row that gapwatch did not write.",
                "Delete that row, or name another table in the config.",
            ) from None

    def write(self, rows: Iterable[Transaction]) -> None:
        view = united_query(self._export, self.table_id, self.view_id) if self.view_id else None
        # The table changes last, if it can: a view cannot be made before its table.
        if view and self.table:
            self._warehouse.query(view)
        now = self.existing(self.names.table)
        if (now and now.modified_at) != (self.table and self.table.modified_at):
            raise GapwatchError(
                f"Another run changed {self.output_dataset.describe(self.names.table)} meanwhile, so this one stopped.",
                "Run this again.",
            )
        self.output_dataset.replace(self.names.table, purchases.COLUMNS, map(purchases.to_row, rows), **LABELS)
        if view and not self.table:
            self._warehouse.query(view)

    def loaded_keys(self, window: Window) -> Sequence[int]:
        """The keys of the window's loaded events, in rising order, and compact: there may be millions."""
        table = self.existing(self.names.events_table)
        rows = self._warehouse.query(events.keys_query(table.id, window)) if table else ()
        return array("q", (row["hit_key"] for row in rows))

    def add_events(self, new: Iterator[LoggedEvent], zone: tzinfo) -> None:
        if first := next(new, None):
            rows = events.event_rows(chain([first], new), zone)
            self.output_dataset.append(self.names.events_table, events.COLUMNS, rows, **LABELS)


def united_query(export: Export, table_id: str, view_id: str | None = None) -> Query:
    """The query that unites the export with the shadow table. With `view_id`, the statement that makes it a view."""
    # An export that has never had a daily table keeps its intraday ones, which are then nobody's twins.
    tables = export.listing.daily or export.listing.intraday or export.listing.fresh
    newest = export.warehouse.describe(tables[max(tables)].id)
    # A view or a table of the user's that `events_*` matches would break it, and `events_20*` passes those by.
    has_strangers = any(
        table.name.startswith("events_") and (table.is_view or not TABLE_NAME.fullmatch(table.name))
        for table in export.warehouse.list_tables(export.dataset)
    )
    return render(
        "united_purchases",
        view=view_id,
        table=table_id,
        prefix=newest.id.rpartition("_")[0] + "_",
        century="20" if has_strangers else "",
        has_last_click=any(
            column.name == LAST_CLICK and any(field.name == "manual_campaign" for field in column.fields)
            for column in newest.columns
        ),
        no_id=NO_ID,
    )
