"""Score how broken data is caught and named, on the made-up shop, through `gapwatch backtest`.

    python -m benchmarks.broken_data [--seed 0 1 2]

docs/broken-data.md gives the method.
"""

import argparse
import json
import os
import subprocess
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np

from benchmarks.case import GAPWATCH
from gapwatch.core.time import DAY, HOUR, MINUTE, Window, midnight
from gapwatch.demo.shop import Fault, Shop
from gapwatch.demo.traffic import EVENT_SHARES, Traffic
from tests.fakes import damage

FIRST, HISTORY, LENGTH, CAUGHT_WITHIN, APART = date(2026, 3, 2), 15 * DAY, DAY, 36 * HOUR, 3 * DAY
# Events and purchases a day.
SHOPS = ((5_000, 20), (50_000, 200))
GONE = damage.Breakage("", "", {"kind": "volume_drop", "event": "view_item"})
FAULTS = {
    "Purchases lose their value": damage.NO_VALUE,
    "Purchases lose their ID": damage.NO_ID,
    "Purchases lose their currency": damage.NO_CURRENCY,
    "Purchases are sent twice": damage.twice("purchase"),
    "Values are in cents": damage.IN_CENTS,
    "Values are all the same": damage.ALL_THE_SAME,
    "Page views are sent twice": damage.twice("page_view"),
    "An event is renamed": damage.renamed("view_item", "product_seen"),
    "An event is gone": GONE,
    "Visits lose their source": damage.NO_SOURCE,
    "No event has a user": damage.NO_USER,
    "Bots flood in": damage.BOTS,
    "A parameter is gone": damage.without("view_item", "page_location"),
    "Email addresses arrive": damage.EMAILS,
}


class SoundShop(Shop):
    def events(self, day):
        return super().events(day).project(f"* REPLACE ({damage.SOUND})")


def findings(traffic, starts):
    """What `backtest` tells of a shop with a fault from each of `starts`, by the fault's name."""
    first = midnight(FIRST, UTC) + HISTORY
    last = first + len(FAULTS) * APART
    with tempfile.TemporaryDirectory() as folder:
        shop = SoundShop(Path(folder), traffic, FIRST, streaming=False, daily_after=0 * HOUR)
        for name, start in starts.items():
            if FAULTS[name] is GONE:
                shop.faults.append(Fault(Window(start, start + LENGTH), event=GONE.finding["event"]))
            else:
                shop.damage.append(FAULTS[name].during(start, start + LENGTH))
        shop.publish(last)
        options = ["--path", folder, "--timezone", "UTC", "--from", first.isoformat(), "--to", last.isoformat()]
        command = [GAPWATCH, "backtest", *options, "--format", "json"]
        ran = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"NO_GCE_CHECK": "true"})
    return [one for alert in json.loads(ran.stdout)["alerts"] for one in alert["findings"]]


def score(events, purchases, seed):
    """Each fault's minutes to its alert, the findings on the sound shop, and those that are about no fault."""
    traffic = Traffic(UTC, events, seed, EVENT_SHARES | {"purchase": purchases / events})
    random = np.random.default_rng([seed, events])
    starts = {
        name: midnight(FIRST, UTC) + HISTORY + place * APART + random.integers(1440) * MINUTE
        for place, name in enumerate(random.permutation(list(FAULTS)))
    }
    false, minutes = findings(traffic, {}), {}
    anyway = {(one["alerted_at"], one["kind"]) for one in false}
    left = [one for one in findings(traffic, starts) if (one["alerted_at"], one["kind"]) not in anyway]
    for name, start in starts.items():
        right = (one for one in left if FAULTS[name].finding.items() <= one.items())
        waits = [(datetime.fromisoformat(one["alerted_at"]) - start, one) for one in right]
        wait, hit = next(((wait, one) for wait, one in waits if 0 * HOUR < wait <= CAUGHT_WITHIN), (None, None))
        minutes[name] = wait / MINUTE if hit else np.inf
        left = [one for one in left if one is not hit]
    return minutes, false, left


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", nargs="+", type=int, default=[0, 1, 2])
    seeds = parser.parse_args().seed
    scores = [[score(*shop, seed) for seed in seeds] for shop in SHOPS]
    print(f"| Fault | {' | '.join(f'{events:,} events and {sold} purchases a day' for events, sold in SHOPS)} |")
    print("|---|" + "--:|" * len(SHOPS))
    for name in FAULTS:
        by_shop = ([minutes[name] for minutes, _, _ in runs] for runs in scores)
        cells = (
            f"{np.median(own):,.0f} min" + f", {np.isinf(own).sum()} missed" * bool(np.isinf(own).any())
            for own in by_shop
        )
        print(f"| {name} | {' | '.join(cells)} |")
    weeks = len(seeds) * len(FAULTS) * APART.days // 7
    for title, part in ((f"False findings in {weeks} weeks", 1), ("Stray findings", 2)):
        print(f"| {title} | {' | '.join(str(sum(len(run[part]) for run in runs)) for runs in scores)} |")
    for one in (one for runs in scores for _, false, strays in runs for one in (*false, *strays)):
        print(*(one[key] for key in ("alerted_at", "kind", "event", "field", "where", "observed", "expected")))


if __name__ == "__main__":
    main()
