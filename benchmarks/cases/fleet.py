"""A warm check of many properties against a BigQuery that takes a second for each query."""

import re
import subprocess
import time
from datetime import UTC, datetime

from benchmarks.case import GAPWATCH, Case, write_config
from gapwatch.detect.stream import HISTORY
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.server import Request
from tests.fakes.shop import make_shop

DATASET = "agency.analytics_1"


class ManyAlike(FakeBigQuery):
    """Works each answer out once and replays it for every dataset, so that the fake's own CPU time is not measured."""

    def __init__(self, root):
        super().__init__(root)
        self.count_bytes = False
        self.wait_seconds = 0
        self._replies = {}

    def answer(self, request):
        path = re.sub(r"analytics_\d+", "analytics_1", request.path)
        body = re.sub(rb"analytics_\d+", b"analytics_1", request.body)
        key = (path, str(request.query), tuple(re.findall(rb"events_\w+|segment_counts|tallies", body)))
        if key not in self._replies:
            self._replies[key] = super().answer(Request(request.method, path, request.query, request.headers, body))
        time.sleep(self.wait_seconds * (request.method == "POST"))
        return self._replies[key]


def cases(folder, scale, seed):
    now = datetime.now(UTC)
    traffic = {"events_per_day": 100_000, "seed": seed, "platforms": {"WEB": 0.8, "IOS": 0.2}}
    shop = make_shop(folder / "export", now, days=HISTORY.days + 1, traffic=traffic, detailed=True)
    shop.publish(now)
    count = round(40 * scale) if scale >= 1 else 1
    properties = [{"name": f"client-{n}", "dataset": f"agency.analytics_{n}"} for n in range(1, count + 1)]
    with ManyAlike(folder / "bigquery") as bigquery:
        bigquery.dataset(DATASET, shop.folder)
        # The export stands still while the cache fills, so allow for that.
        defaults = {"timezone": str(shop.traffic.zone), "export_lag": "1h", "stale_after": "2h"}
        write_config(folder, {"bigquery": bigquery.url}, defaults=defaults, properties=properties, deadline="30m")
        subprocess.run([GAPWATCH, "check", "client-1"], cwd=folder, check=True, capture_output=True)
        (folder / "gapwatch.db.cache").unlink()
        size = f"{count} BigQuery {'properties' if count > 1 else 'property'}"
        yield Case("check", f"{size}, cold, no wait", ["check"], repeatable=False)
        yield Case("check", f"{size}, warm, no wait", ["check"])
        bigquery.wait_seconds = 1
        yield Case("check", f"{size}, warm, 1 s a query", ["check"])
        # With no state, each property reads today's dimensions, as it does on the hour.
        (folder / "gapwatch.db").unlink()
        yield Case("check", f"{size}, warm, 1 s a query, reading the dimensions", ["check"], repeatable=False)
