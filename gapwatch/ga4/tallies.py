"""The daily read: tallies of an export's events, their parameters, its purchases and its visitors."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache

from gapwatch.core import terms
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.tally import OTHER, DayTallies, Group, Rows, Tally
from gapwatch.ga4.columns import words_in
from gapwatch.ga4.counts import filled_stamps
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.table_cache import batches
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import render

FORMAT = 1
# These bound the answer and the cache, however many names, keys and pages there are.
MOST_GROUPS, MOST_PARAMETERS, LONGEST_LABEL = 500, 5000, 120
# The columns that are taken from a table, if the query names them.
COLUMNS = (
    "user_pseudo_id",
    "user_id",
    "consent",
    "country",
    "browser",
    "hostname",
    "traffic_from",
    "transaction_id",
    "revenue",
    "item_count",
    "item_quantity",
    "items_total",
)


@dataclass(frozen=True)
class TallyReader:
    """Tallies tables."""

    tallies: tuple[Tally, ...]
    now: datetime
    # The times of the events that `fill` sent, which are left out.
    filled: Sequence[datetime] = ()

    # Real rows come to 400 to 600.
    bytes_per_row = 1000
    tables_per_query, rows_per_local_query = 8, 1_200_000

    @property
    def version(self) -> str:
        """It changes whenever the same table would give another reading."""
        return f"{FORMAT}:{zlib.crc32(repr(self.tallies).encode())}"

    def query(self, export: Export, shards: Sequence[Shard]) -> Query:
        return self._query("tallies", self.tallies, export, shards)

    def rows_query(self, tally: Tally, export: Export, shards: Sequence[Shard]) -> Query:
        """One tally by itself, for a person to run."""
        return self._query("audit_rows", (tally,), export, shards)

    def read(
        self, export: Export, shards: Sequence[Shard], max_bytes: int, progress: Progress = unreported
    ) -> Iterator[DayTallies]:
        done = 0
        for batch in batches(export, shards, self, max_bytes):
            progress(f"Reading the parameters of {export.label}", done, len(shards))
            cells: dict[date, defaultdict[str, dict[Group, str]]] = {shard.day: defaultdict(dict) for shard in batch}
            for row in export.warehouse.query(self.query(export, batch)):
                cells[row["day"]][row["tally"]][row["event"], row["label"]] = row["cells"]
            yield from (DayTallies(day, self.now, dict(own)) for day, own in cells.items())
            done += len(batch)

    def _query(self, template: str, tallies: tuple[Tally, ...], export: Export, shards: Sequence[Shard]) -> Query:
        used = _words_used(template, tallies)
        names = [name for name in COLUMNS if name in used]
        tables = [(shard, [*export.select_list(shard, names), "event_params"]) for shard in shards]
        return _rendered(template, tallies, used, tables, filled_stamps(shards, self.filled))


def to_bytes(reading: DayTallies) -> bytes:
    """Packed, since every check loads the cache, and only one a day looks inside."""
    rows = [(tally, *group, text) for tally, groups in reading.cells.items() for group, text in groups.items()]
    return zlib.compress(json.dumps([reading.read_at.isoformat(), rows]).encode())


def from_bytes(day: date, stored: bytes) -> DayTallies:
    read_at, rows = json.loads(zlib.decompress(stored))
    cells: defaultdict[str, dict[Group, str]] = defaultdict(dict)
    for tally, event, label, text in rows:
        cells[tally][event, label] = text
    return DayTallies(day, datetime.fromisoformat(read_at), dict(cells))


@cache
def _words_used(template: str, tallies: tuple[Tally, ...]) -> frozenset[str]:
    """The columns that the tallies name, those that these are made from, and so on."""
    used: frozenset[str] = frozenset()
    while True:
        sql = _rendered(template, tallies, used, [], set()).sql
        words = words_in(line for line in sql.splitlines() if not line.startswith("--"))
        if words <= used:
            return used
        used |= words


def _rendered(template: str, tallies: Sequence[Tally], used: frozenset[str], tables: object, filled: set[int]) -> Query:
    by_rows = {rows.value: own for rows in Rows if (own := [tally for tally in tallies if tally.rows is rows])}
    return render(
        template,
        tally=tallies[0],
        by_rows=by_rows,
        by_event=[tally.name for tally in tallies if tally.is_by_event],
        tables=tables,
        used=used,
        filled=filled,
        terms=terms,
        other=OTHER,
        longest=LONGEST_LABEL,
        most_groups=MOST_GROUPS,
        most_parameters=MOST_PARAMETERS,
    )
