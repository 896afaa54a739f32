"""Notes beside a verdict, and warnings about the set-up."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from gapwatch.check.assessment import SetupWarning
from gapwatch.check.history import History
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.subject import Subject
from gapwatch.core.text import Remark, day_name, length, local_time
from gapwatch.core.time import DAY, Window
from gapwatch.detect.daily_tables import NEAR_THE_LIMIT
from gapwatch.detect.dips import DEEP_BELOW
from gapwatch.detect.special_days import Reason
from gapwatch.detect.stream import ENOUGH_HISTORY
from gapwatch.findings.observation import Observation
from gapwatch.incidents.incident import Incident

SPECIAL_DAY = "special_day"
DAILY_ONLY = "The export is daily only, so detection takes a day. Turn on streaming in GA4's BigQuery link."
LIMIT_ADVICE = "Above 1M a day Google may pause a standard property's daily export: exclude events, or keep streaming."
SPECIAL_DAYS = {
    Reason.HOLIDAY: "a public holiday in {country}: {name}",
    Reason.EVE: "the day before {name}",
    Reason.BRIDGE: "between {name} and the weekend",
    Reason.LONG_WEEKEND: "in the long weekend of {name}",
    Reason.YEAR_END: "in the holidays around Christmas and New Year",
    Reason.SHOPPING: "a shopping day: {name}",
    Reason.LISTED: "one of your special_days",
}


def notes(
    entry: Property | WatchedTable, seen: Observation, history: History, shown: Sequence[Incident], *, may_be_lag: bool
) -> tuple[Remark, ...]:
    found, noun = [], "events" if seen.is_ga4 else "rows"
    if may_be_lag and history.newest:
        text = (
            f"There have been no {noun} for {length(seen.at - history.newest)}. That is an outage, or only the "
            "export's lag, which is not known yet. The next checks will tell."
        )
        found.append(Remark("may_be_lag", text))
    if not seen.stream.has_history(seen.until):
        text = (
            f"Judging volume needs {ENOUGH_HISTORY.days} days of history, and there is "
            f"{length(seen.until - history.total.start)}. Until then only a stop raises an alert."
        )
        found.append(Remark("short_history", text))
    if not history.is_live:
        found.append(Remark("daily_only", DAILY_ONLY))
    found += quiet_traffic(seen, has_incident=bool(shown))
    for subject in seen.stream.expects_nothing_of(seen.until):
        text = f"No {subject.name(noun)} are expected until they are back, as their stop was accepted."
        found.append(Remark("stop_accepted", text))
    unwatched = _events(seen) - set(entry.watched_events if isinstance(entry, Property) else ())
    for incident in shown:
        for event in unwatched.intersection(one.subject.event for one in incident.going_on):
            text = f"{event} is no longer under events. It is followed until it is back, or {incident.id} is accepted."
            found.append(Remark("no_longer_watched", text))
    return tuple(found)


def quiet_traffic(seen: Observation, *, has_incident: bool) -> Iterator[Remark]:
    """Why there may be fewer events than usual with no alert: a special day, or a slow fall."""
    special_days = seen.stream.tuning.special_days
    day = seen.at.astimezone(seen.stream.zone).date()
    if special := special_days.on(day):
        what = SPECIAL_DAYS[special.reason].format(name=special.name, country=special_days.country)
        effect = "Only a sudden or very deep fall alerts, and it" if special.may_be_quiet else "It"
        yield Remark(SPECIAL_DAY, f"{day_name(day)} is {what}. {effect} is not learned as an ordinary day.")
    if not has_incident and (share := seen.stream.slow_fall(seen.until)):
        text = (
            f"The last 24 hours had {share:.0%} of the {'events' if seen.is_ga4 else 'rows'} that the past month would "
            f"suggest. No sudden fall was found, so it alerts only under {DEEP_BELOW:.0%}."
        )
        yield Remark("slow_fall", text)


def warnings(
    entry: Property | WatchedTable, seen: Observation, history: History, unchecked: Window | None
) -> tuple[SetupWarning, ...]:
    found = list(never_seen(seen.stream.never_seen) if seen.stream.has_history(seen.until) else ())
    if history.true_zone:
        found.append(wrong_zone(history.zone.info, history.true_zone))
    if history.daily and history.daily.arrivals and history.daily.busiest_day > NEAR_THE_LIMIT:
        headline = f"a recent day had {history.daily.busiest_day:,} events, which is near or over the export limit"
        found.append(SetupWarning("near_export_limit", (), headline, LIMIT_ADVICE))
    if unchecked:
        found.append(_unchecked(entry.name, unchecked, history.zone.info))
    return tuple(found)


def never_seen(subjects: Sequence[Subject]) -> Iterator[SetupWarning]:
    advice = "Check its name under events, and that the BigQuery link does not exclude it."
    for event in filter(None, (subject.event for subject in subjects)):
        yield SetupWarning("never_seen", (event,), f"the event {event} has never been seen", advice)


def wrong_zone(configured: tzinfo, true_zone: tzinfo) -> SetupWarning:
    headline = f"the configured timezone is {configured}, but the export's days follow {true_zone}"
    return SetupWarning("wrong_zone", (str(configured), str(true_zone)), headline, "Correct it.")


def _unchecked(name: str, window: Window, zone: tzinfo) -> SetupWarning:
    start, end = (moment.astimezone(zone).date() for moment in (window.start, window.end + DAY))
    return SetupWarning(
        "unchecked",
        (window.start.isoformat(),),
        f"the time from {local_time(window.start, zone)} to {local_time(window.end, zone)} went unchecked",
        f"It is too long ago to replay. `gapwatch backtest {shlex.quote(name)} --from {start} --to {end}` judges it.",
    )


def _events(seen: Observation) -> set[str | None]:
    return {subject.event for subject in seen.stream.watched if subject.event}
