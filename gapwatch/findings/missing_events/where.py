"""Where a drop is confined to: which lost segments account for it, and what that suggests."""

from collections.abc import Iterable
from typing import TypeVar

from gapwatch.core.subject import WEB, Subject
from gapwatch.core.text import joined
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.segments.course import SegmentLoss
from gapwatch.findings.case import Case, Telling
from gapwatch.findings.finding import Finding

L = TypeVar("L", Finding, SegmentLoss)

# Lost segments account for a drop if they are this much of its shortfall, so long as it has these shares of what the
# other segments usually bring, and of what the lost ones have been keeping.
MUCH_OF_IT, REST_ABOVE, REMAINS_ABOVE = 0.3, 0.6, 0.3
OTHERS = {
    "hostname": "hostnames",
    "browser": "browsers",
    "operating_system": "operating systems",
    "device_category": "devices",
    "country": "countries",
    "continent": "continents",
    "platform": "platforms",
    "app_version": "app versions",
}
CONSENT = "Check the consent banner and its regional settings, then any firewall or CDN rule by country."
ADVICE = {
    "hostname": "Check that the tag is on the pages of {place}, and that the latest release there has not dropped it.",
    "browser": "Open the site in {place} and look for a script error, or a blocked request, in the console.",
    "operating_system": "Open the site or app on {place}, and look for a script error or a crash.",
    "device_category": "Open the site on {place}: look for a script error, or a template or banner that only it gets.",
    "country": CONSENT,
    "continent": CONSENT,
    "app_version": "Check what changed in the release of {place}, and that it starts the Analytics SDK.",
}
PLATFORM_ADVICE = {
    True: "Check the site, then its latest tag, consent or code change.",
    False: "Check the latest release of the {place} app, and that its stream is still in the BigQuery link.",
}


def cause_among(losses: Iterable[L], drop: Deviation) -> L | None:
    """The largest of some lost segments, if together they account for a drop of a whole."""
    parts = [(_part_of(drop.subject, loss), loss) for loss in losses if loss.overlaps(drop)]
    if not parts or not drop.expected:
        return None
    inside, lost = min(sum(part for part, _ in parts), 1), min(sum(part * (1 - loss.share) for part, loss in parts), 1)
    largest = max(parts, key=lambda one: one[0] * (1 - one[1].share))[1]
    left = (1 - lost) * drop.expected
    least = (REST_ABOVE * (1 - inside) + REMAINS_ABOVE * max(inside - lost, 0)) * drop.expected
    # Events come in whole visits, so they vary more than their count suggests.
    chance = 3 * (left * (1 if drop.subject.event else largest.details.get("events_per_visit", 1))) ** 0.5
    is_much_of_it = lost >= MUCH_OF_IT * (1 - drop.observed / drop.expected) > 0
    return largest if is_much_of_it and drop.observed >= min(least, left - chance) else None


def segment_facts(finding: Finding, telling: Telling) -> str:
    """Such as "Other browsers are normal. Safari is 24% of visits and 31% of revenue."."""
    subject, first = finding.subject, finding.subject.where[0]
    others = OTHERS[first[0][0]] if len(first) == 1 else "segments"
    shares = [f"{finding.details['of_visits']:.0%} of visits{f' with {subject.event}' if subject.event else ''}"]
    if finding.details["of_revenue"] is not None and subject.event in (None, "purchase"):
        shares.append(f"{finding.details['of_revenue']:.0%} of revenue")
    is_alone = all(one is finding or one.where == subject.where for one in telling.case.current)
    normal = (
        f"Other {others} {'were' if finding.ended_at else 'are'} normal. " if is_alone and not finding.relapses else ""
    )
    return f"{normal}{subject.place} {'are' if len(subject.where) > 1 else 'is'} {joined(shares)}."


def advice(case: Case) -> str | None:
    """What the place of a case's first drop suggests. None if it is everywhere, or not known."""
    place = Subject(where=case.current[0].where)
    if not place.where:
        return None
    dimension = place.where[0][0][0]
    text = PLATFORM_ADVICE[place.where[0][0][1] == WEB] if dimension == "platform" else ADVICE[dimension]
    return text.format(place=place.place)


def _part_of(whole: Subject, loss: Finding | SegmentLoss) -> float:
    """How much of a subject's events a lost segment usually has."""
    event = loss.subject.event
    if "of_events" not in loss.details or (event and whole.event != event):
        return 0
    if whole.platform:
        return loss.details["of_the_web" if whole.platform == WEB else "of_the_apps"] or 0
    return loss.details["of_events"].get(whole.event or "") or 0
