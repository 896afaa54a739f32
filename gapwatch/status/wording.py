"""The words that the terminal, the page and the digest share."""

from datetime import datetime

from gapwatch.alerts.silences import Silence
from gapwatch.core.text import counted, length, local_time
from gapwatch.core.time import DAY, HOUR
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.wording import how_it_ended
from gapwatch.status.review import Rank, Review, Standing


def period(review: Review) -> str:
    return "the last day" if review.days == 1 else f"the last {review.days} days"


def tally(review: Review) -> str:
    """Such as "2 with an open incident, 1 unknown, 37 healthy throughout"."""
    groups = {
        "with an open incident": review.count(Rank.CRITICAL, Rank.WARNING),
        "unknown": review.count(Rank.UNKNOWN),
        "had an incident": review.count(Rank.HAD_INCIDENT),
        "healthy throughout": review.count(Rank.QUIET),
    }
    return ", ".join(f"{count:,} {words}" for words, count in groups.items() if count)


def state(incident: Incident) -> str:
    """Its severity if it is open, and otherwise how it ended."""
    return how_it_ended(incident) or incident.severity.upper()


def trouble(incident: Incident, now: datetime) -> str:
    """Such as "no purchase events since Mon 14 Sep 14:00 EDT"."""
    return kinds.headline(Telling(incident, now))


def owner(incident: Incident) -> str:
    return f"owner: {incident.owner}" if incident.owner else "" if incident.resolved_at else "no owner"


def age(standing: Standing, now: datetime) -> str:
    """How long ago it was last checked, in one unit."""
    if not standing.record.checked_at:
        return "never"
    span = now - standing.record.checked_at
    return counted(span // DAY, "day") if span >= 2 * DAY else length(span // HOUR * HOUR if span >= HOUR else span)


def silenced(silence: Silence, standing: Standing, now: datetime) -> str:
    part = " ".join(filter(None, (silence.event, *silence.where.values())))
    until = local_time(silence.ends_at, standing.zone, now)
    return f"{f'{part} is silenced' if part else 'Silenced'} until {until}: {silence.reason}"


def audit(standing: Standing) -> str:
    """Such as "2 failed". Empty if it has not been audited."""
    failures = standing.audit_failures
    return "" if failures is None else f"{len(failures)} failed"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
