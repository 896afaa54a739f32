"""What a month of checks bills, for a property with 1M events a day, beside the usual scheduled query.

    python -m benchmarks.cost [--every MINUTES ...] [--incident]

A whole day of checks runs against the BigQuery fake, which bills the columns read by BigQuery's rules.
"""

import argparse
import os
import tempfile
from datetime import timedelta
from itertools import product
from pathlib import Path
from zoneinfo import ZoneInfo

os.environ["NO_GCE_CHECK"] = "true"

import time_machine

from benchmarks.case import write_config
from benchmarks.real_sized import StreamingShop
from gapwatch.check.run import check
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.demo.traffic import Traffic
from gapwatch.detect.segments.usual import DAYS as DAYS_OF_SEGMENTS
from gapwatch.detect.stream import HISTORY
from gapwatch.ga4.connect import open_export
from gapwatch.warehouse import pricing
from gapwatch.warehouse.protocol import Query
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.shop import NOW, outage

DATASET = "shop.analytics_1"
GIB = 2**30
DAYS_A_MONTH = 30
INCIDENT = [outage(NOW - 3 * HOUR, where={"browser": "Safari"}), outage(NOW + HOUR, event="purchase")]


def usual_queries(export) -> list[Query]:
    """The total and three events, each against the 7 days before today, and a staleness test of today's table."""
    tables = [shard.table.id for shard in export.listing.shards(export.listing.days[-8:])]

    def scan(columns, ids):
        return Query("usual", " UNION ALL ".join(f"SELECT {columns} FROM `{table}`" for table in ids))

    by_event = scan("event_timestamp, event_name", tables)
    return [scan("event_timestamp", tables), by_event, by_event, by_event, scan("event_timestamp", tables[-1:])]


def measure(shop: StreamingShop, folder: Path, every: timedelta) -> tuple[int, float, float]:
    """Bytes billed: gapwatch's first run, its month, and the usual query's month."""
    with FakeBigQuery(folder / "bigquery") as bigquery:
        bigquery.dataset(DATASET, shop.folder)
        entry = {"name": "shop", "dataset": DATASET, "timezone": str(shop.traffic.zone)}
        config = load(write_config(folder, {"bigquery": bigquery.url}, properties=[entry]))
        first_run, usual, written_at = 0, [], {}
        for run in range(DAY // every + 1):
            now = NOW + run * every
            shop.publish(now)
            if run == 1:
                # Google rewrites each daily table on each of the next three days.
                for path in sorted(shop.folder.glob("events_2*"))[-3:]:
                    written_at[path] = path.stat().st_mtime
                    os.utime(path, (now.timestamp(),) * 2)
            with time_machine.travel(now):
                assert not check(config, config.properties, now, lambda message: None).failed
            first_run = first_run or bigquery.bytes_billed
            if run and run * every % (2 * HOUR) == timedelta():
                export = open_export(config, config.properties[0])
                usual.append(sum(export.warehouse.dry_run(query).bytes_billed for query in usual_queries(export)))
        a_day = bigquery.bytes_billed - first_run
    for path, seconds in written_at.items():
        os.utime(path, (seconds, seconds))
    return first_run, a_day * DAYS_A_MONTH, sum(usual) / len(usual) * (DAY // every) * DAYS_A_MONTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", nargs="+", type=int, default=[15, 5], metavar="MINUTES")
    parser.add_argument("--incident", action="store_true", help="also with Safari and purchases lost all day")
    options = parser.parse_args()
    print("| Schedule | First run | gapwatch, a month | The usual query, a month | Ratio |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as export:
        shop = StreamingShop(Path(export), Traffic(ZoneInfo("America/New_York"), 1_000_000), NOW.date() - HISTORY - DAY)
        # Further back, only the counts are read.
        shop.wide_from = NOW.date() - (DAYS_OF_SEGMENTS + 2) * DAY
        for faults, minutes in product([[], INCIDENT] if options.incident else [[]], options.every):
            shop.start_again(faults)
            with tempfile.TemporaryDirectory() as folder:
                first_run, ours, usual = measure(shop, Path(folder), minutes * MINUTE)
            name = f"{minutes} min{', in an incident' * bool(faults)}"
            months = (f"{billed / GIB:,.1f} GiB (${pricing.cost_usd(billed):.2f})" for billed in (ours, usual))
            print(f"| {name} | {first_run / GIB:.1f} GiB | {' | '.join(months)} | 1/{usual / ours:.0f} |", flush=True)


if __name__ == "__main__":
    main()
