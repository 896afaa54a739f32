"""Score the detector beside the usual rules, on your own series or on generated properties.

    python -m benchmarks.accuracy FOLDER [--seed 0 1 2] [--detail]
    python -m benchmarks.accuracy --properties 40

FOLDER holds files of 5-minute counts that `backtest --counts` reads (`*.csv` or `*.csv.gz`), each of at least 25 days.
Two optional files map a series' name, without its ending, to more about it: `excused.json` to the [start, end] times
of its known anomalies, and `zones.json` to its time zone, which also says whose holidays apply.
docs/detection.md gives the method.
"""

import argparse
import gzip
import json
import tempfile
import zlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.rivals import DAY, HOUR, RULES, WEEK
from gapwatch.check.backtest.counts_csv import read_counts
from gapwatch.core.countries import country_of_zone
from gapwatch.core.series import BUCKET, Series
from gapwatch.detect.special_days import SpecialDays
from gapwatch.detect.stream import Stream, Tuning
from tests.fakes.counts import APPS, Counts, alerts_of

WARM_UP = 21 * DAY
# A bucket is visible 5 minutes after it ends, so two buckets after it starts.
VISIBLE_AFTER = 2
SPARSE_BELOW = 3
LEAST_LOST = 15
# The share of events that each kind of fault keeps, and its length.
FAULTS = {"busy": {"outage": (0, 3 * HOUR), "half": (0.5, 6 * HOUR)}, "sparse": {"dead_tag": (0, DAY)}}


@dataclass
class Sample:
    name: str
    series: Series
    counts: np.ndarray
    is_excused: np.ndarray
    zone: ZoneInfo

    @property
    def group(self):
        return "sparse" if np.minimum(self.counts, np.quantile(self.counts, 0.99)).mean() < SPARSE_BELOW else "busy"


@dataclass
class Tally:
    weeks: float = 0
    false_alerts: int = 0
    # For each kind of fault, the minutes to each alert. A miss is infinite.
    minutes: dict = field(default_factory=lambda: defaultdict(list))

    def row(self, name):
        cells = (
            f"{np.isfinite(delays).mean():8.0%} {np.quantile(delays, 0.5, method='higher'):5.0f} min"
            for delays in self.minutes.values()
            if delays
        )
        return f"{name:28}{self.false_alerts / self.weeks:10.2f}{''.join(cells)}"


def load(folder):
    excused, zones = (
        json.loads(path.read_text()) if path.exists() else {}
        for path in (folder / "excused.json", folder / "zones.json")
    )
    for path in sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")]):
        with tempfile.NamedTemporaryFile(suffix=".csv") as plain:
            Path(plain.name).write_bytes((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()))
            series = read_counts(Path(plain.name), UTC)
        if series.width != BUCKET:
            raise SystemExit(f"{path} is not in 5-minute buckets, which the other rules need.")
        name, counts = path.name.partition(".csv")[0], series.counts[: series.counts.size // DAY * DAY]
        is_excused = (np.arange(counts.size) < WARM_UP) | np.isnan(counts)
        for span in excused.get(name, ()):
            first, last = (series.index_of(datetime.fromisoformat(moment)) for moment in span)
            is_excused[first : last + 2 * HOUR] = True
        if not is_excused.all():
            yield Sample(name, series, np.nan_to_num(counts).astype(int), is_excused, ZoneInfo(zones.get(name, "UTC")))


def with_faults(sample, kind, seed):
    """One fault about every four days, wherever it loses enough events to matter."""
    kept, length = FAULTS[sample.group][kind]
    random = np.random.default_rng([seed, zlib.crc32(f"{sample.name} {kind}".encode())])
    counts, faults = sample.counts.copy(), []
    for earliest in range(WARM_UP + HOUR, counts.size - 2 * DAY - length, 4 * DAY):
        for start in earliest + random.integers(0, 2 * DAY, 10):
            end = start + length
            if counts[start:end].sum() * (1 - kept) >= LEAST_LOST and not sample.is_excused[start - HOUR : end].any():
                counts[start:end] = random.binomial(counts[start:end], kept)
                faults.append((start, end))
                break
    return counts, faults


def gapwatch(sample, counts):
    """The buckets at which each alert opened and closed."""
    series = replace(sample.series, counts=np.where(np.isnan(sample.series.counts[: counts.size]), np.nan, counts))
    tuning = Tuning(special_days=SpecialDays(country_of_zone(sample.zone)))
    return [
        tuple((moment - series.start) // BUCKET for moment in (one.opened_at, one.resolved_at or series.end))
        for one in (alert.incident for alert in alerts_of(Stream([series], sample.zone, tuning)))
    ]


def rival(rule):
    def alerts(_, counts):
        # Firings less than two hours apart are one alert.
        firing = np.flatnonzero(rule(counts)) + VISIBLE_AFTER
        runs = np.split(firing, np.flatnonzero(np.diff(firing) > 2 * HOUR) + 1)
        return [(run[0], run[-1] + 1) for run in runs if run.size]

    return alerts


def score(contender, samples, seeds):
    tally = Tally()
    for sample in samples:
        clean = contender(sample, sample.counts)
        # An alert that stays open counts again every day.
        told = (at for opened, closed in clean for at in range(opened, max(closed, opened + 1), DAY))
        tally.false_alerts += sum(at < sample.counts.size and not sample.is_excused[at] for at in told)
        tally.weeks += (~sample.is_excused).sum() / WEEK
        for kind in FAULTS[sample.group]:
            for counts, faults in (with_faults(sample, kind, seed) for seed in seeds):
                new = {opened for opened, _ in contender(sample, counts)} - {opened for opened, _ in clean}
                tally.minutes[kind] += [
                    min((5 * (at - start) for at in new if start < at <= end + HOUR + 1), default=np.inf)
                    for start, end in faults
                ]
    return tally


def score_folder(folder, seeds, *, detail):
    samples = list(load(folder))
    if not samples:
        raise SystemExit(f"{folder} has no CSV file of over {WARM_UP // DAY} days.")
    for group, kinds in FAULTS.items():
        if members := [sample for sample in samples if sample.group == group]:
            print(f"\n{group:28}false/week" + "".join(f"{kind:>18}" for kind in kinds))
            for name, contender in {
                **{name: rival(rule) for name, rule in RULES.items()},
                "gapwatch": gapwatch,
            }.items():
                print(score(contender, members, seeds).row(name))
            for sample in members if detail else ():
                print(score(gapwatch, [sample], seeds).row(f"  {sample.name}"))


def score_properties(count, seed, days=98):
    """Healthy properties of seven series each, from 1,000 to 1,000,000 events a day. Every alert is false."""
    sizes = np.geomspace(1_000, 1_000_000, count)
    shops = (Counts(days, events_per_day=size, seed=seed * count + n, platforms=APPS) for n, size in enumerate(sizes))
    alerts = sum(len(shop.alerts()) for shop in shops)
    weeks = count * days / 7
    print(f"{count} generated properties: {alerts} alerts in {weeks:.0f} weeks, {alerts / weeks:.3f} a week")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="your series; without it, generated properties")
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="where the faults fall")
    parser.add_argument("--detail", action="store_true", help="add gapwatch's row for each series")
    parser.add_argument("--properties", type=int, default=40, help="how many to generate")
    args = parser.parse_args()
    if args.folder:
        score_folder(args.folder, args.seed, detail=args.detail)
    else:
        score_properties(args.properties, args.seed[0])


if __name__ == "__main__":
    main()
