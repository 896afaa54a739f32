"""`status --send`: the review as one message for each destination."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from gapwatch.alerts.delivery import AT_ONCE, reason_for
from gapwatch.alerts.destinations.console import Console
from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.message_parts import LIST_BUDGET, Line, Message, Tone, some_of
from gapwatch.alerts.routing import Recipient, routes
from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError
from gapwatch.core.text import counted
from gapwatch.core.verdict import Severity
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.status import wording
from gapwatch.status.public_json import document
from gapwatch.status.review import Rank, Review, Standing

MOST_INCIDENTS = 3
MOST_HEALTHY_NAMES = 60
TONES = {Rank.CRITICAL: Tone.CRITICAL, Rank.WARNING: Tone.WARNING, Rank.QUIET: Tone.GOOD}


def send(config: Config, review: Review) -> tuple[list[str], list[str]]:
    """Returns the labels of the destinations that took it, and what went wrong with the others.

    A digest is not queued: by the next run it would be out of date.
    """
    found = routes(config, print)
    parcels = [(recipient, parcel) for recipient in found.recipients if (parcel := _parcel(recipient, review))]
    unusable = (fault for standing in review.standings for fault in found.faults.get(standing.name, ()))
    failures = {fault.label: str(fault.error) for fault in unusable if fault.may_want_digest}
    if not (parcels or failures):
        raise UsageError("There is nowhere to send a digest.", "Add slack, notify or webhook. A pager gets none.")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        sending = {recipient.label: pool.submit(recipient.sender.send, parcel) for recipient, parcel in parcels}
    for label, future in sending.items():
        if isinstance(error := future.exception(), Exception):
            failures[label] = reason_for(error)
    sent = [label for label in sending if label not in failures]
    return sent, [f"Cannot send the digest to {label}. {reason}" for label, reason in failures.items()]


def _parcel(recipient: Recipient, review: Review) -> Parcel | None:
    """The review of the entries that this destination is listed for."""
    own = [one for one in review.standings if any(each.digest for each in recipient.listings.get(one.name, ()))]
    if not own or recipient.is_pager or isinstance(recipient.sender, Console):
        return None
    part = replace(review, standings=own)
    if recipient.is_client:
        return Parcel(_for_client(part, recipient))
    return Parcel(_for_team(part), status=document(part))


def _for_team(review: Review) -> Message:
    lines, quiet = [], []
    for standing in review.standings:
        figures = _figures(standing)
        if news := " ".join(_news(standing, review)):
            lines.append(Line(f"{news} {figures}." if figures else news, standing.name))
        else:
            quiet.append(f"{standing.name} ({figures})" if figures else standing.name)
    shown = _that_fit(lines)
    if quiet:
        rest = f" and {len(quiet) - MOST_HEALTHY_NAMES:,} more" * (len(quiet) > MOST_HEALTHY_NAMES)
        shown.append(Line(f"{', '.join(quiet[:MOST_HEALTHY_NAMES])}{rest}.", "Healthy"))
    headline = f"{wording.period(review).capitalize()}: {wording.tally(review)}"
    tone = TONES.get(review.standings[0].rank, Tone.NEUTRAL)
    return Message(tone, headline, tuple(shown), "`gapwatch status` has the figures.")


def _figures(standing: Standing) -> str:
    """Such as "95% of orders tracked, 2 audit failures"."""
    tracked = [] if standing.tracking_rate is None else [f"{standing.tracking_rate:.0%} of orders tracked"]
    failed = [counted(len(standing.audit_failures), "audit failure")] if standing.audit_failures else []
    return ", ".join(tracked + failed)


def _news(standing: Standing, review: Review) -> Iterator[str]:
    for incident in standing.faults[:MOST_INCIDENTS]:
        aside = ", ".join(filter(None, (incident.id, wording.owner(incident))))
        state = wording.state(incident)
        yield f"{state[0].upper()}{state[1:]}: {wording.trouble(incident, review.at)} ({aside})."
    if len(standing.faults) > MOST_INCIDENTS:
        yield f"And {len(standing.faults) - MOST_INCIDENTS:,} more."
    if standing.doubt:
        yield standing.doubt.text
    yield from (remark.text for remark in standing.notable)


def _for_client(review: Review, recipient: Recipient) -> Message:
    """It holds no owner, note, ID or error, and no incident below the destination's `min_severity`."""
    lines: list[Line] = []
    is_well = True
    for standing in review.standings:
        faults = [one for one in standing.faults if recipient.listings_for(standing.name, one.severity)]
        texts = [kinds.words(Telling(one, review.at, is_dated=True, for_client=True)).client_line for one in faults]
        if standing.doubt:
            texts.append("We cannot confirm at present that your analytics data is complete.")
        is_well &= not texts
        if not texts:
            hears_all = recipient.listings_for(standing.name, Severity.WARNING)
            texts.append(f"We found no {'' if hears_all else 'serious '}problem with your analytics data.")
        if standing.tracking_rate is not None:
            # Orders whose buyers declined analytics, or that no tag could see, are not in the rate.
            texts.append(f"Google Analytics has {standing.tracking_rate:.0%} of the orders that it should have seen.")
        lines += [Line(text, standing.name if len(review.standings) > 1 else "") for text in texts]
    headline = f"{some_of([one.name for one in review.standings])}: your analytics data in {wording.period(review)}"
    return Message(Tone.GOOD if is_well else Tone.NEUTRAL, headline, tuple(_that_fit(lines)))


def _that_fit(lines: list[Line]) -> list[Line]:
    room = LIST_BUDGET
    for count, line in enumerate(lines):
        if (room := room - len(line.label) - len(line.text)) < 0:
            return [*lines[:count], Line(f"And {len(lines) - count:,} more.")]
    return list(lines)
