"""The messages about one or several incidents, and about notices. The kinds supply the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.message_parts import Line, Message, Tone, listed, some_of
from gapwatch.config.root import Config
from gapwatch.core.lazy import lazy
from gapwatch.core.text import counted
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings import kinds
from gapwatch.findings.case import Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import Words
from gapwatch.incidents import wording
from gapwatch.incidents.incident import Change, Incident, Notice, Transition

MOST_FINDINGS = 5


@dataclass(frozen=True)
class _Worded:
    """An alert at the moment of putting it into words."""

    alert: Alert
    now: datetime
    config: Config | None

    @property
    def incident(self) -> Incident:
        return self.alert.incident

    @lazy
    def telling(self) -> Telling:
        return Telling(
            self.incident,
            self.now,
            commands=wording.remedies(self.config, self.incident.name),
            done=self.alert.done,
            is_settling=self.alert.transition.change is Change.SETTLED,
            is_first_news=self.alert.is_late,
        )

    @lazy
    def words(self) -> Words:
        return kinds.words(self.telling)

    @property
    def story(self) -> str:
        return wording.story(self.alert.transition, self.telling)

    @property
    def tag(self) -> str:
        """What follows the name in the first line."""
        if self.alert.is_late:
            return f" (now over, after {self.incident.duration(self.now)})" if not self.incident.days else " (now over)"
        return {
            Change.WORSENED: " (worse)",
            Change.SPREAD: " (spreading)",
            Change.LOCATED: " (located)",
            Change.IMPROVED: " (better, but not over)",
            Change.RECLASSIFIED: f" (now a {self.words.kind_name})",
            Change.REMINDER: f" (still open after {self.incident.duration(self.now)})",
        }.get(self.alert.transition.change, "")

    @property
    def tone(self) -> Tone:
        change = self.alert.transition.change
        if change is Change.IMPROVED:
            return Tone.NEUTRAL
        if not self.alert.is_ending:
            return Tone.CRITICAL if self.incident.severity is Severity.CRITICAL else Tone.WARNING
        if self.alert.is_late or change is Change.SETTLED:
            return Tone.WARNING if self.words.is_loss else Tone.GOOD
        return Tone.GOOD if self.incident.ending is Ending.RECOVERED and self.words.is_mended else Tone.NEUTRAL

    @property
    def findings(self) -> list[Finding]:
        """Those to give figures for, with the one in the first line first."""
        lead = wording.lead(self.alert.transition)
        own = (episode for finding in self.incident.current for episode in finding.episodes)
        ended = self.alert.transition.findings if not self.alert.is_ending else ()
        shown: list[Finding] = []
        for finding in (lead, *ended, *own):
            shown += [] if any(_is_same_episode(finding, one) for one in shown) else [finding]
        return shown


def alerts_message(
    alerts: Sequence[Alert],
    now: datetime,
    *,
    config: Config | None = None,
    for_client: bool = False,
    most_findings: int = MOST_FINDINGS,
) -> Message:
    """One message for alerts that are all problems, or all endings. `config` tells which commands are of use."""
    worded = [_Worded(alert, now, config) for alert in alerts]
    if len(worded) > 1:
        return _several_for_client(worded) if for_client else _several(worded)
    (one,) = worded
    incident, words = one.incident, one.words
    if for_client:
        return Message(one.tone, f"{incident.name}: {words.client_headline}", (Line(words.client_line),))

    lines = [*_missed(one), *_figures(one, most_findings), Line(words.data, "Data")]
    if by_hand := wording.by_hand(one.alert.transition):
        lines.insert(0, Line(by_hand))
    footer = f"Incident {incident.id}"
    if not one.alert.is_ending:
        lines += [*_orders(one), *_google(worded)]
    if not one.alert.is_ending or one.alert.is_late:
        footer += f" · {incident.severity.upper()} · {words.kind_name}"
    if incident.owner:
        footer += f" · Owner: {incident.owner}"
    lines += [Line(words.next_step, "Next"), Line(words.client_line, "For the client", is_quote=True)]
    return Message(one.tone, f"{incident.name}{one.tag}: {one.story}", tuple(lines), footer)


def comment_message(transition: Transition, now: datetime) -> Message:
    """An acknowledgement or a note. It says which incident it is about, for a channel that has no threads."""
    incident, telling = transition.incident, Telling(transition.incident, now)
    what = "is taken on" if transition.change is Change.ACKNOWLEDGED else "has a note"
    about = kinds.words(telling).outcome if incident.is_dismissed else kinds.headline(telling)
    lines = (Line(wording.by_hand(transition) or ""), Line(f"{about}.", "About"))
    return Message(Tone.NEUTRAL, f"{incident.name}: incident {incident.id} {what}", lines, telling.when(transition.at))


def notices_message(notices: Sequence[Notice]) -> Message:
    is_good = all(notice.is_good_news for notice in notices)
    tone = Tone.GOOD if is_good else Tone.CRITICAL if any(map(is_alarm, notices)) else Tone.NEUTRAL
    headlines = {notice.headline for notice in notices}
    summary = headlines.pop() if len(headlines) == 1 else f"{len(notices)} notices from gapwatch"
    if len(notices) == 1:
        lines = tuple(Line(line) for line in notices[0].detail.splitlines() if line.strip())
    else:
        lines = listed([(notice.name, notice.headline, notice.detail) for notice in notices])
    return Message(tone, f"{some_of([notice.name for notice in notices])}: {summary}", lines)


def is_alarm(notice: Notice) -> bool:
    return notice.severity is Severity.CRITICAL and not notice.is_good_news


def _is_same_episode(one: Finding, other: Finding) -> bool:
    return one.identity == other.identity and one.started_at == other.started_at


def _missed(one: _Worded) -> list[Line]:
    """What happened after the last message, and was over before it could have one of its own."""
    missed = one.alert.missed.findings if one.alert.missed and not one.alert.is_late else ()
    return [
        Line(f"{kinds.headline(one.telling, finding)}.", "Also, since the last message")
        for finding in missed[:MOST_FINDINGS]
    ]


def _figures(one: _Worded, most: int) -> list[Line]:
    if one.incident.is_dismissed:
        return [Line(f"{kinds.headline(one.telling)}.", "The alert was")]
    if one.incident.resolved_at and one.incident.days:
        is_in_headline = one.alert.is_late or one.tone is Tone.GOOD
        return [] if is_in_headline else [Line(f"{kinds.headline(one.telling)}.", "The alert was")]
    findings = one.findings
    lines = [Line(kinds.figures(one.telling, finding)) for finding in findings[:most]]
    if len(findings) > most:
        lines.append(Line(f"And {len(findings) - most} more: `gapwatch incidents show {one.incident.id}`."))
    return lines


def _orders(one: _Worded) -> list[Line]:
    orders = one.alert.transition.orders_since_start
    if orders:
        return [Line(f"Still coming in ({orders:,} since it began), so the shop is up.", "Orders")]
    return [Line("None since it began, so the shop itself may be down.", "Orders")] if orders == 0 else []


def _google(worded: Sequence[_Worded]) -> list[Line]:
    """Google is named only when its own feed names Analytics."""
    for one in worded:
        if (status := one.alert.transition.google_status) and status.summaries:
            read_at = one.telling.when(status.read_at)
            return [Line(f"{' '.join(status.summaries[:2])} (its status feed, at {read_at})", "Google reports")]
    return []


def _worst_tone(worded: Sequence[_Worded]) -> Tone:
    return next(tone for tone in Tone if any(one.tone is tone for one in worded))


def _several_for_client(worded: Sequence[_Worded]) -> Message:
    entries = [(one.incident.name, one.words.client_headline, one.words.client_line) for one in worded]
    summary = "an update on your analytics data" if worded[0].alert.is_ending else "a problem with your analytics data"
    return Message(_worst_tone(worded), f"{some_of([name for name, _, _ in entries])}: {summary}", listed(entries))


def _several(worded: Sequence[_Worded]) -> Message:
    tone, names = _worst_tone(worded), some_of([one.incident.name for one in worded])
    lines = listed([_entry(one) for one in worded])
    if worded[0].alert.is_ending:
        hint = "`gapwatch incidents show ID` has the next step, and a line for the client, for each."
        return Message(tone, f"{names}: {_common_ending(worded)}", (*lines, Line(hint, "Next")))

    first = min(worded, key=lambda one: one.incident.started_at)
    troubles = {one.story + one.tag for one in worded}
    since = first.telling.when(first.incident.started_at)
    cause = Line(f"These {len(worded)} are in trouble together, so they may share a cause.")
    return Message(
        tone,
        f"{names}: {troubles.pop() if len(troubles) == 1 else f'data problems, the first since {since}'}",
        (cause, *_google(worded), *lines, *_common_advice(worded)),
    )


def _entry(one: _Worded) -> tuple[str, str, str]:
    orders = one.alert.transition.orders_since_start
    if one.alert.is_ending:
        detail = " ".join(filter(None, (one.words.data, wording.by_hand(one.alert.transition))))
    else:
        lead = wording.lead(one.alert.transition)
        detail = kinds.kind_of(lead).brief_figures(lead)
        detail += "" if orders is None else f" {counted(orders, 'order')} since."
    return one.incident.name, f"{one.story}{one.tag}", f"{detail} Incident {one.incident.id}."


def _common_ending(worded: Sequence[_Worded]) -> str:
    if worded[0].alert.is_late:
        return "data problems that are now over"
    if all(one.alert.transition.change is Change.SETTLED for one in worded):
        return "it is now settled what was lost"
    if all(one.alert.transition.change is Change.RESOLVED and one.tone is Tone.GOOD for one in worded):
        return "recovered"
    return f"{len(worded)} incidents are closed"


def _common_advice(worded: Sequence[_Worded]) -> list[Line]:
    """Each different thing that is true of their data, once."""
    names_by_status: dict[str, list[str]] = {}
    for one in worded:
        names_by_status.setdefault(one.words.data, []).append(one.incident.name)
    lines = [
        Line(status, "Data" if len(names_by_status) == 1 else f"Data of {some_of(names)}")
        for status, names in names_by_status.items()
    ]
    shared = "a tag container, a consent tool or a Cloud project"
    if not any(one.incident.is_ga4 and one.incident.verdict is Verdict.COLLECTION for one in worded):
        shared = "a Cloud project or its billing"
    step = f"Look for what they share, such as {shared}. `gapwatch incidents show ID` has a line for each client."
    return [*lines, Line(step, "Next")]
