"""An event that is not under `events` has stopped, while visitors carry on."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gapwatch.core.time import HOUR
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data.period import APPS, WEB, Period
from gapwatch.findings.broken_data.renamed import Renamed
from gapwatch.findings.broken_data.shortfall import Shortfall
from gapwatch.findings.broken_data.signal import Signal, Stretch, about_of
from gapwatch.findings.broken_data.visits import ACTIVE, WITH_USER
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem

LAYERS = {"web": WEB, "apps": APPS}
# An event is regular if it came on this share of the days, and from this many visits a day.
MOST_DAYS, FEWEST_A_DAY = 0.5, 5
# No quarter counts as more than this many visits due, so that one cannot raise an alarm.
MOST_DUE = 14
# These come and go by themselves, or it is good news when they stop.
COMES_AND_GOES = re.compile(
    r"error|exception|crash|fail|404|not_?found|_update$|notification|experiment|campaign", re.I
)
# A drop that began this near to it may be its cause.
TOGETHER = 4 * HOUR


class EventGone(Shortfall):
    code = "event_gone"
    test = Renamed.test
    measures = (ACTIVE, WITH_USER)

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        active, events = period.of_visits(ACTIVE.name), period.by_event("events")
        left_out = {subject.event for subject in period.seen.stream.watched} | period.stand_ins
        followed = [about_of(one) for one in known]
        for event, visits in period.by_event(WITH_USER.name).items():
            by_day = visits.reshape(2, period.days, -1).sum(axis=-1)[:, :-1]
            for test, layer in LAYERS.items():
                days = active[layer].reshape(period.days, -1)[:-1].any(axis=1).sum()
                is_regular = (by_day[layer] > 0).sum() > MOST_DAYS * days and by_day[layer].sum() >= FEWEST_A_DAY * days
                is_wanted = is_regular and event not in left_out and not COMES_AND_GOES.search(event)
                if is_wanted or About(test, event) in followed:
                    # The visits with the event stand against those with any, so that their odds are its usual rate.
                    shares = Shares(active[layer], active[layer] + visits[layer])
                    rate = max(
                        visits[layer, : -period.per_day].sum() / max(shares.cases[: -period.per_day].sum(), 1), 1e-4
                    )
                    gone = ShareTest(losing(0.35), (losing(0.95),), needed=12, most_cases=MOST_DUE / rate)
                    yield Signal(About(test, event), gone, shares, Shares(events[event][layer], active[layer]))

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        event = stretch.signal.about.event
        if any(one.subject.event == event for one in Renamed().find(seen)):
            return None
        # It may have been under `events` at the time, and been told as a drop.
        began = stretch.period.time_of(stretch.steps.start)
        drops = (one for one in seen.earlier if one.group == "missing_events" and one.subject.event == event)
        ended = stretch.period.time_of(stretch.steps.stop)
        if any(one.ended_at and began < one.ended_at and ended - one.ended_at <= TOGETHER for one in drops):
            return None
        other = stretch.period.by_event("events")[event or ""][1 - LAYERS[stretch.signal.about.test]]
        return {"is_sent_elsewhere": bool(other[stretch.steps].any())}

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        """An event goes with the hostname or the app that sends it."""
        for one in told:
            has_begun_with_it = (
                abs(one.started_at - finding.started_at) <= TOGETHER or one.started_at < finding.started_at
            )
            is_of_a_sender = any(dict(part).keys() & {"hostname", "platform", "app_version"} for part in one.where)
            if (
                one.group == "missing_events"
                and not one.subject.event
                and is_of_a_sender
                and has_begun_with_it
                and one.overlaps(finding)
            ):
                return one
        return None

    def name(self, finding: Finding) -> str:
        place = " from apps" if about_of(finding).test == "apps" else " from the web"
        return finding.subject.name() + place * bool(finding.details.get("is_sent_elsewhere"))

    def problem(self, about: About) -> Problem:
        return Problem(
            title=f"{about.event} events missing",
            cases="",
            state="",
            needs="",
            effect="Key events, audiences and funnels that use the event get nothing. Other events are arriving.",
            cause="Most likely its trigger no longer matches the page, or its tag was paused.",
            fix="Do what should send it in Tag Assistant. If it was removed on purpose, accept the incident.",
            for_client=f"Google Analytics missed most or all {about.event} events",
        )
