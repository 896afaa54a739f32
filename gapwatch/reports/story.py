"""An incident told afterwards. Each sentence claims only what is known."""

from datetime import datetime

from gapwatch.alerts import messages
from gapwatch.alerts.alert import Alert
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted, joined, revenue_text
from gapwatch.core.verdict import Verdict
from gapwatch.findings.finding import FindingKind
from gapwatch.incidents import wording
from gapwatch.incidents.incident import Change, Ending, Incident, Settlement, Transition
from gapwatch.reports.report_data import Dossier, Reconciled, Recovered, affected_days

MOST_SUBJECTS = 3
SOURCES = {"sgtm": "the tagging server's logs", "shopify": "the shop's orders"}


def percent(share: float) -> str:
    """Never rounded to all or to nothing."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def between(incident: Incident, end: datetime) -> str:
    span = wording.period(incident.started_at, end, incident, None)
    return f"between {span.removeprefix('from ').replace(' to ', ' and ')}"


def period(incident: Incident, now: datetime) -> str:
    """Such as "since …", "between … and …" or, for whole days, "for Tue 1 Sep"."""
    if not wording.in_stream(incident):
        days = [wording.day_name(day) for day in affected_days(incident, now)]
        return f"for {joined(days) if len(days) <= MOST_SUBJECTS else f'{days[0]} to {days[-1]}'}"
    if incident.ended_at and incident.ending is not Ending.NEW_NORMAL:
        return between(incident, incident.ended_at)
    return f"since {wording.when(incident.started_at, incident, None)}"


def subjects(incident: Incident) -> str:
    """What was short. The total dips whenever a part of it stops, so it is named only when it leads."""
    found = list(dict.fromkeys(one.subject for one in incident.findings if one.kind.is_about_stream))
    if not found or found[0] == TOTAL:
        return wording.subject_name(TOTAL, incident)
    names = [wording.subject_name(subject, incident) for subject in found if subject != TOTAL]
    return joined(names if len(names) <= MOST_SUBJECTS else [*names[: MOST_SUBJECTS - 1], "others"])


def summary(incident: Incident, now: datetime) -> str:
    """One sentence: what happened, and when."""
    when = period(incident, now)
    is_over = incident.ending is Ending.RECOVERED
    if not wording.in_stream(incident):
        if incident.verdict is Verdict.REPORTING:
            return f"GA4's reports {when} {'were' if is_over else 'are'} nearly empty."
        is_short = all(finding.kind is FindingKind.DAILY_SHORT for finding in incident.findings)
        return f"GA4's daily export {when} {'was' if is_over else 'is'} {'incomplete' if is_short else 'late'}."
    if incident.ending is Ending.NEW_NORMAL:
        return f"There have been fewer {subjects(incident)} {when}."
    if incident.settlement is Settlement.ARRIVED_LATE or (wording.is_stalled(incident) and not incident.settlement):
        return f"GA4's export of {subjects(incident)} {'was' if is_over else 'has been'} delayed {when}."
    lead = next(finding for finding in incident.findings if finding.kind.is_about_stream)
    what = (
        f"Fewer {subjects(incident)} than usual"
        if lead.observed
        else f"No {wording.subject_name(lead.subject, incident)}"
    )
    return f"{what} {'were' if is_over else 'have been'} recorded {when}."


def impact(incident: Incident) -> str:
    """What became of the data."""
    if incident.resolved_at:
        return wording.loss(incident)
    # The count is the last check's, however much later the report is written.
    until = max(filter(None, (finding.counted_until for finding in incident.findings)), default=None)
    when = f"up to {wording.when(until, incident, incident.started_at)}" if until else "so far"
    so_far = f" About {counted(incident.events_lost, wording.unit(incident))} {when} (an estimate)."
    return wording.data_status(incident) + so_far * bool(incident.events_lost)


def cause(dossier: Dossier) -> str:
    """As far as it is known. Google is named for it only by its own status feed."""
    incident, status = dossier.incident, dossier.google_status
    if not incident.is_ga4:
        known = "Fewer rows than usual reached the table. We have not established why."
    elif incident.ending is Ending.NEW_NORMAL and wording.in_stream(incident):
        known = "The level fell and stayed there. We have not established why."
    elif wording.was_lost(incident) and (incident.confirmed or incident.settlement):
        known = "Google Analytics did not record the events. We have not established why."
    elif wording.was_lost(incident):
        known = "The events are missing from Google Analytics' export. We do not yet know if they are lost or late."
    elif incident.verdict is Verdict.REPORTING:
        known = "Google Analytics had collected the data, but its reports did not show it."
    elif wording.in_stream(incident):
        known = "Google Analytics had collected the data, but its export to BigQuery was held up."
    else:
        known = "Google Analytics' daily export to BigQuery was held up. We have not established why."
    if status and status.summaries:
        known += f" At the time, Google's status page reported: “{' '.join(status.summaries)}”"
    return known


def missing_orders(dossier: Dossier) -> str | None:
    found, incident = dossier.matched, dossier.incident
    if not found:
        return None
    span = between(incident, min(incident.ended_at or found.at, found.at))
    if not found.missing_orders:
        return f"We found no order placed {span} to be missing from GA4{'' if found.final else ' so far'}."
    what = f"{counted(found.missing_orders, 'purchase')} worth {revenue_text(found.missing_revenue)}"
    is_sure = wording.was_lost(incident) and (found.final or incident.confirmed or incident.settlement)
    claim = f"GA4 did not receive {what}" if is_sure else f"{what} did not reach GA4's export"
    claim = f"{span.replace('between', 'Between')}, {claim}."
    if not found.final and incident.settlement:
        claim += " That was counted before Google delivered the day's full data."
    elif not found.final:
        claim += " That may still fall, when Google delivers the day's full data."
    if found.usual_tracking_rate is not None and found.usual_tracking_rate < 1:
        claim += f" GA4 misses about {percent(1 - found.usual_tracking_rate)} of orders on a normal day too."
    return claim


def recovery(dossier: Dossier) -> str | None:
    """What has been recovered or, failing that, what can be."""
    found, rebuilt = dossier.matched, dossier.recovered
    if rebuilt and rebuilt.recovered_purchases:
        sources = joined([name for source, name in SOURCES.items() if rebuilt.by_source.get(source)])
        worth = f" worth {revenue_text(rebuilt.recovered_revenue)}" if rebuilt.recovered_revenue else ""
        share = f" ({percent(dossier.recovered_share)} of those missing)" if dossier.recovered_share else ""
        return (
            f"We have rebuilt {counted(rebuilt.recovered_purchases, 'purchase')}{worth}{share}"
            f"{sources and f' from {sources}'}, for use in dashboards.{_difference(found, rebuilt)} "
            "This does not change GA4's own reports, and sessions and users cannot be rebuilt."
        )
    if rebuilt:
        return "We found no purchases to rebuild."
    if found and found.missing_orders and wording.was_lost(dossier.incident):
        share = percent(found.missing_with_client_id / found.missing_orders)
        return f"The revenue can be restored from the shop's orders, and {share} of them can be tied to a visitor."
    return None


def _difference(found: Reconciled | None, rebuilt: Recovered) -> str:
    """Why what was rebuilt is not what was found missing."""
    if found and rebuilt.recovered_purchases > found.missing_orders:
        return " That is more than were found missing, as it includes purchases that the matching had not judged."
    if (
        found
        and rebuilt.recovered_purchases == found.missing_orders
        and rebuilt.recovered_revenue != found.missing_revenue
    ):
        return " They are valued as GA4 would have, which can differ from an order's total by tax and shipping."
    return ""


def milestones(dossier: Dossier) -> list[tuple[datetime, str]]:
    incident = dossier.incident
    entries = [(one.at, _change(one)) for one in dossier.timeline]
    if wording.in_stream(incident):
        entries.insert(0, (incident.started_at, f"The drop in {subjects(incident)} began."))
        if incident.ended_at and incident.ending is Ending.RECOVERED:
            entries.insert(1, (incident.ended_at, "Data began to arrive normally again."))
    if found := dossier.reconciled:
        entries.append((found.at, f"Orders were matched with GA4: {found.missing_orders:,} missing."))
    if rebuilt := dossier.recovered:
        entries.append((rebuilt.at, f"Rebuilt {counted(rebuilt.recovered_purchases, 'purchase')}."))
    return sorted(entries, key=lambda entry: entry[0])


def _change(transition: Transition) -> str:
    lead = {
        Change.OPENED: "Alert raised",
        Change.WORSENED: "It got worse",
        Change.SPREAD: "It spread",
        Change.RECLASSIFIED: f"Now judged a {wording.kind_name(transition.incident)}",
        Change.REMINDER: "Still open",
        Change.RESOLVED: "Closed",
        Change.SETTLED: "Settled",
    }[transition.change]
    return f"{lead}: {messages.story(Alert(transition), transition.at)}."
