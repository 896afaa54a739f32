"""One property's shadow tables and their view."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta, tzinfo
from itertools import chain

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.time import Window
from gapwatch.ga4.export import Export
from gapwatch.ga4.output_dataset import open_output_dataset
from gapwatch.ga4.sessions import paths_of
from gapwatch.recover.shadow import events, purchases
from gapwatch.recover.shadow.export_columns import FORMAT_LABEL, FORMAT_VERSION, KNOWN_FORMATS
from gapwatch.recover.shadow.view import united_query
from gapwatch.recover.transaction import Transaction
from gapwatch.sgtm.event import LoggedEvent
from gapwatch.warehouse.protocol import Expected
from gapwatch.warehouse.table import Table

DATASET_PREFIX = "analytics_recovered"
LABELS = {FORMAT_LABEL: FORMAT_VERSION}


class ShadowTables:
    """Reads and writes the tables that `recover` keeps beside a property's export."""

    def __init__(self, entry: Property, export: Export, writer: str = "") -> None:
        """Refuses a table or a view that is not this property's, before anything is read or written."""
        self.names = names = entry.recover
        self.output_dataset = open_output_dataset(entry, export, DATASET_PREFIX, names.dataset, names.path)
        self._export, self._writer = export, writer
        self.events_table = self.output_dataset.describe(names.events_table)
        self._warehouse = self.output_dataset.warehouse
        self.table = self.existing(names.table)
        self.table_id = f"{self.output_dataset.dataset}.{names.table}"
        # Files have no views.
        self.view_id = None if entry.path else f"{self.output_dataset.dataset}.{names.view}"
        if self.view_id and not self.table:
            self._refuse_anothers_view(self.view_id)

    @property
    def is_first_format(self) -> bool:
        """Whether the table has format 1's columns. Its label changes first, so that older releases keep away."""
        return self.table is not None and purchases.NEW_IN_FORMAT_2 not in paths_of(self.table.columns)

    def existing(self, name: str) -> Table | None:
        table = self.output_dataset.existing(name)
        if table and table.labels.get(FORMAT_LABEL) not in KNOWN_FORMATS:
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
        """Replace the table, unless another run has changed it since it was opened."""
        view = united_query(self._export, self.table_id, self.view_id) if self.view_id else None
        # The table changes last, if it can: a view cannot be made before the columns that it reads.
        is_view_first = self.table is not None and not self.is_first_format
        if view and is_view_first:
            self._warehouse.query(view)
        expected = Expected(self.table, self._writer)
        self.output_dataset.replace(
            self.names.table, purchases.COLUMNS, map(purchases.to_row, rows), expected, **LABELS
        )
        if view and not is_view_first:
            self._warehouse.query(view)

    def add_events(self, others: Iterator[LoggedEvent], window: Window, zone: tzinfo, *, is_dry_run: bool) -> int:
        """Add those of the window's other events that are not loaded yet, and return their number."""
        table = self.existing(self.names.events_table)
        loaded, count = self._keys(table, window, events.OTHER_LOGS_DIFFER_BY), 0

        def new() -> Iterator[LoggedEvent]:
            nonlocal count
            for event in others:
                if not _is_among(loaded, event.key):
                    count += 1
                    yield event

        rest = new()
        if is_dry_run:
            return sum(1 for _ in rest)
        if first := next(rest, None):
            rows, expected = events.event_rows(chain([first], rest), zone), Expected(table, self._writer)
            self.output_dataset.append(self.names.events_table, events.COLUMNS, rows, expected, **LABELS)
        return count

    def remove_events(self, window: Window, *, is_dry_run: bool) -> int:
        """Take the window's other events out, and return their number."""
        table = self.existing(self.names.events_table)
        count = len(self._keys(table, window, timedelta()))
        if table and count and not is_dry_run:
            self._warehouse.query(events.removal(table.id, window))
        return count

    def _keys(self, table: Table | None, window: Window, margin: timedelta) -> Sequence[int]:
        """The keys of the window's loaded events, in rising order, and compact: there may be millions."""
        rows = self._warehouse.query(events.keys_query(table.id, window.widened(margin))) if table else ()
        return array("q", (row["hit_key"] for row in rows))


def _is_among(rising: Sequence[int], key: int) -> bool:
    place = bisect_left(rising, key)
    return place < len(rising) and rising[place] == key
