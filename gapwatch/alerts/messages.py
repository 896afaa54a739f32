"""The messages about one or several incidents, and about notices."""

from collections.abc import Collection, Sequence
from datetime import datetime

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.message_parts import Line, Message, Tone, listed, some_of
from gapwatch.config.root import Config
from gapwatch.core.text import counted
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.incidents import advice, wording
from gapwatch.incidents.client_wording import client_line, client_trouble
from gapwatch.incidents.incident import Change, Ending, Incident, Notice

MOST_FINDINGS = 5


def alerts_message(
    alerts: Sequence[Alert],
    now: datetime,
    *,
    config: Config | None = None,
    for_client: bool = False,
    most_findings: int = MOST_FINDINGS,
) -> Message:
    """One message for alerts that are all problems, or all endings. `config` tells which commands are of use."""
    if len(alerts) > 1:
        return _several(alerts, now, for_client)
    (alert,) = alerts
    incident = alert.incident
    for_them = client_line(incident, now, alert.transition.orders_since_start)
    if for_client:
        return Message(_tone(alert), f"{incident.name}: {client_trouble(incident, now)}", (Line(for_them),))
    commands = advice.remedies(config, incident.name) if config else advice.REMEDIES
    lines = _figures(incident, now, most_findings) + (
        _afterwards(incident, commands) if alert.is_ending else _problem(alert, commands, now)
    )
    return Message(
        _tone(alert),
        f"{incident.name}{_news(alert, now)}: {story(alert, now)}",
        (*lines, Line(for_them, "For the client", is_quote=True)),
        f"Incident {incident.id}"
        if alert.is_ending
        else f"Incident {incident.id} · {incident.severity.upper()} · {wording.kind_name(incident)}",
    )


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


def _tone(alert: Alert) -> Tone:
    if not alert.is_ending:
        return Tone.CRITICAL if alert.incident.severity is Severity.CRITICAL else Tone.WARNING
    if alert.transition.change is Change.SETTLED:
        return Tone.WARNING if wording.was_lost(alert.incident) else Tone.GOOD
    is_recovery = alert.incident.ending is Ending.RECOVERED and not wording.is_given_up(alert.incident)
    return Tone.GOOD if is_recovery else Tone.NEUTRAL


def _news(alert: Alert, now: datetime) -> str:
    if alert.is_over:
        return " (late alert, now over)"
    return {
        Change.WORSENED: " (worse)",
        Change.SPREAD: " (spreading)",
        Change.RECLASSIFIED: f" (now a {wording.kind_name(alert.incident)})",
        Change.REMINDER: f" (still open after {wording.duration(alert.incident, now)})",
    }.get(alert.transition.change, "")


def story(alert: Alert, now: datetime) -> str:
    """The first line, without the name."""
    match alert.transition.change:
        case Change.RESOLVED:
            return wording.ending(alert.incident, now)
        case Change.SETTLED:
            return wording.settlement(alert.incident, now)
        case Change.SPREAD | Change.WORSENED:
            return wording.trouble(alert.incident, now, alert.transition.findings)
        case _:
            return wording.trouble(alert.incident, now)


def _figures(incident: Incident, now: datetime, most: int) -> list[Line]:
    if incident.resolved_at and not wording.in_stream(incident):
        is_in_headline = incident.ending is Ending.RECOVERED and not wording.is_given_up(incident)
        return [] if is_in_headline else [Line(f"{wording.trouble(incident, now)}.", "The alert was")]
    findings = wording.current_findings(incident)
    lines = [Line(wording.finding_sentence(finding, incident, now)) for finding in findings[:most]]
    if len(findings) > most:
        lines.append(Line(f"And {len(findings) - most} more: `gapwatch incidents show {incident.id}`."))
    return lines


def _problem(alert: Alert, commands: Collection[str], now: datetime) -> list[Line]:
    incident, orders = alert.incident, alert.transition.orders_since_start
    lines = [Line(wording.data_status(incident), "Data")]
    if orders:
        lines.append(Line(f"Still coming in ({orders:,} since it began), so the shop is up.", "Orders"))
    elif orders == 0:
        lines.append(Line("None since it began, so the shop itself may be down.", "Orders"))
    return [*lines, *_google([alert], now), Line(advice.next_step(incident, commands, is_site_up=bool(orders)), "Next")]


def _afterwards(incident: Incident, commands: Collection[str]) -> list[Line]:
    return [Line(wording.loss(incident), "Data"), Line(advice.step_afterwards(incident, commands), "Next")]


def _google(alerts: Sequence[Alert], now: datetime) -> list[Line]:
    """Google is named only when its own feed names Analytics."""
    for alert in alerts:
        if (status := alert.transition.google_status) and status.summaries:
            read_at = wording.when(status.read_at, alert.incident, now)
            return [Line(f"{' '.join(status.summaries[:2])} (its status feed, at {read_at})", "Google reports")]
    return []


def _several(alerts: Sequence[Alert], now: datetime, for_client: bool) -> Message:
    tone = next(tone for tone in Tone if tone in map(_tone, alerts))
    names = some_of([alert.incident.name for alert in alerts])
    if for_client:
        entries = [
            (alert.incident.name, client_trouble(alert.incident, now), client_line(alert.incident, now))
            for alert in alerts
        ]
        return Message(
            tone,
            f"{names}: {'an update on the gap in data' if alerts[0].is_ending else 'data is missing or late'}",
            listed(entries),
        )
    lines = listed([_entry(alert, now) for alert in alerts])
    if alerts[0].is_ending:
        hint = "`gapwatch incidents show ID` has the next step, and a line for the client, for each."
        return Message(tone, f"{names}: {_common_ending(alerts)}", (*lines, Line(hint, "Next")))
    first = min(alerts, key=lambda alert: alert.incident.started_at)
    troubles = {story(alert, now) + _news(alert, now) for alert in alerts}
    since = wording.when(first.incident.started_at, first.incident, now)
    cause = Line(f"These {len(alerts)} are in trouble together, so they may share a cause.")
    return Message(
        tone,
        f"{names}: {troubles.pop() if len(troubles) == 1 else f'data problems, the first since {since}'}",
        (cause, *_google(alerts, now), *lines, *_common_advice(alerts)),
    )


def _entry(alert: Alert, now: datetime) -> tuple[str, str, str]:
    incident, orders = alert.incident, alert.transition.orders_since_start
    if alert.is_ending:
        detail = wording.loss(incident)
    else:
        lead = (alert.transition.findings or wording.current_findings(incident))[:1]
        detail = "".join(f"{finding.observed:,} of about {finding.expected:,.0f} expected. " for finding in lead)
        detail += "" if orders is None else f"{counted(orders, 'order')} since. "
    return incident.name, f"{story(alert, now)}{_news(alert, now)}", f"{detail.strip()} Incident {incident.id}."


def _common_ending(alerts: Sequence[Alert]) -> str:
    if all(alert.transition.change is Change.SETTLED for alert in alerts):
        return "it is now settled what was lost"
    if all(alert.transition.change is Change.RESOLVED and _tone(alert) is Tone.GOOD for alert in alerts):
        return "recovered"
    return f"{len(alerts)} incidents are closed"


def _common_advice(alerts: Sequence[Alert]) -> list[Line]:
    """Each different thing that is true of their data, once."""
    names_by_status: dict[str, list[str]] = {}
    for alert in alerts:
        names_by_status.setdefault(wording.data_status(alert.incident), []).append(alert.incident.name)
    lines = [
        Line(status, "Data" if len(names_by_status) == 1 else f"Data of {some_of(names)}")
        for status, names in names_by_status.items()
    ]
    shared = "a tag container, a consent tool or a Cloud project"
    if not any(alert.incident.is_ga4 and alert.incident.verdict is Verdict.COLLECTION for alert in alerts):
        shared = "a Cloud project or its billing"
    step = f"Look for what they share, such as {shared}. `gapwatch incidents show ID` has a line for each client."
    return [*lines, Line(step, "Next")]
