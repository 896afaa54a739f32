"""Score how lost segments are caught and named, on generated sites, through `gapwatch backtest`.

    python -m benchmarks.segments [--seed 0 1 2] [--detail]

docs/detection.md gives the method.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.case import GAPWATCH
from benchmarks.sites import DAYS, DAYS_OF_HISTORY, FIRST, SITES, generate, write_export
from gapwatch.core.time import DAY, HOUR, MINUTE, to_micros

LENGTH, CAUGHT_WITHIN, APART = DAY, 36 * HOUR, 4 * DAY
# A name is right if the events that it describes, and those of the true segment, have this much in common.
SAME_EVENTS = 0.9
# Each fault's segment, its event if it has one, and the share of sessions that it keeps.
FAULTS = (
    ("browser = 'Safari'", None, 0),
    ("browser = 'Firefox'", None, 0),
    ("operating_system = 'Windows'", None, 0),
    ("country = 'Brazil'", None, 0),
    ("country IN ('France', 'Indonesia')", None, 0),
    ("continent = 'Europe'", None, 0.3),
    ("continent = 'Americas'", None, 0),
    ("hostname = 'help.site.example'", None, 0),
    ("device_category = 'desktop'", None, 0.25),
    ("browser = 'Chrome' AND device_category = 'desktop'", None, 0),
    ("hostname = 'www.site.example' AND device_category = 'mobile'", None, 0),
    ("device_category = 'desktop'", "add_to_cart", 0),
)


@dataclass(frozen=True)
class Fault:
    segment: str
    event: str | None
    kept: float
    start: datetime

    @property
    def rows(self):
        during = f"event_timestamp BETWEEN {to_micros(self.start)} AND {to_micros(self.start + LENGTH)}"
        return during + (f" AND event_name = '{self.event}'" if self.event else "")

    @property
    def lost(self):
        return f"({self.rows} AND {self.segment} AND hash(session) % 100 >= {100 * self.kept}) IS TRUE"


@dataclass
class Tally:
    # To each fault's first alert. A miss is infinite.
    minutes: list = field(default_factory=list)
    named: int = 0
    false_alerts: int = 0
    strays: int = 0
    weeks: float = 0

    def row(self, name):
        faults = len(self.minutes)
        cells = (
            f"{np.isfinite(self.minutes).mean():.0%} of {faults}",
            f"{np.quantile(self.minutes, 0.5, method='higher'):.0f} min",
            f"{self.named / faults:.0%}",
            f"{self.false_alerts} in {self.weeks:.0f} weeks",
            str(self.strays),
        )
        return f"| {name} | {' | '.join(cells)} |"


def findings(db, path, faults=()):
    """What `backtest` tells of the site with these faults, each with its time as `at`."""
    write_export(db, path, " AND ".join(f"NOT {fault.lost}" for fault in faults) or "true")
    first, last = (f"{FIRST + days * DAY:%Y-%m-%d}" for days in (DAYS_OF_HISTORY, DAYS))
    command = [
        GAPWATCH,
        "backtest",
        "--path",
        path,
        "--timezone",
        "UTC",
        "--from",
        first,
        "--to",
        last,
        "--format",
        "json",
    ]
    ran = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"NO_GCE_CHECK": "true"})
    found = (one for alert in json.loads(ran.stdout)["alerts"] for one in alert["findings"])
    return [one | {"at": datetime.fromisoformat(one["alerted_at"])} for one in found]


def is_right(db, fault, finding):
    named = " OR ".join(" AND ".join(f"{key} = '{value}'" for key, value in one.items()) for one in finding["where"])
    both = f"count_if(({named}) AND {fault.segment}) / count_if(({named}) OR {fault.segment})"
    return db.sql(f"SELECT {both} FROM events WHERE {fault.rows}").fetchall()[0][0] >= SAME_EVENTS


def copies(seed):
    """The faults, in random order and at random times, as lists that are far enough apart to share a copy."""
    random, room = np.random.default_rng(seed), (DAYS - DAYS_OF_HISTORY - 2) * DAY // APART
    starts = (FIRST + DAYS_OF_HISTORY * DAY + place % room * APART for place in range(len(FAULTS)))
    order = random.permutation(len(FAULTS))
    faults = [Fault(*FAULTS[one], start + random.random() * DAY) for one, start in zip(order, starts, strict=True)]
    return [faults[first : first + room] for first in range(0, len(faults), room)]


def score(site, seed, tallies, say):
    db = generate(site, seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.parquet")
        false = findings(db, path)
        say("false", false)
        for tally in tallies:
            tally.false_alerts += len({one["at"] for one in false})
            tally.weeks += (DAYS - DAYS_OF_HISTORY) / 7
        anyway = {(one["at"], one["kind"]) for one in false}
        for faults in copies(seed):
            left = [one for one in findings(db, path, faults) if (one["at"], one["kind"]) not in anyway]
            for fault in faults:
                hits = [one for one in left if timedelta() < one["at"] - fault.start <= CAUGHT_WITHIN]
                left = [one for one in left if one not in hits]
                placed = [one for one in hits if one["where"]]
                is_named = any(one["event"] == fault.event for one in placed) and all(
                    is_right(db, fault, one) for one in placed
                )
                if not is_named:
                    say(f"not named: {fault.segment} from {fault.start:%d %b %H:%M}", hits or [None])
                for tally in tallies:
                    tally.minutes.append(min(((one["at"] - fault.start) / MINUTE for one in hits), default=np.inf))
                    tally.named += is_named
            say("stray", left)
            for tally in tallies:
                tally.strays += len(left)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--detail", action="store_true", help="List each miss and false alert.")
    options = parser.parse_args()

    def say(what, found):
        for one in found if options.detail else ():
            figures = one and [one[key] for key in ("alerted_at", "kind", "event", "where", "observed", "expected")]
            print(f"{site.name} {seed}, {what}: {figures}", flush=True)

    by_site, in_all = {site: Tally() for site in SITES}, Tally()
    for site in SITES:
        for seed in options.seed:
            score(site, seed, (by_site[site], in_all), say)
    print(
        "| Sessions a day | Caught | Median time | Named rightly | False alerts | Strays |\n|---|--:|--:|--:|--:|--:|"
    )
    for site, tally in by_site.items():
        print(tally.row(f"{site.sessions_a_day:,}"))
    print(in_all.row("All"))


if __name__ == "__main__":
    main()
