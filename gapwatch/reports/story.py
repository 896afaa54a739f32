"""An incident told afterwards. Each sentence claims only what is known."""

from datetime import datetime

from gapwatch.core.text import counted, joined, local_time, revenue_text
from gapwatch.findings import kinds
from gapwatch.findings.case import Ending, Telling
from gapwatch.incidents import wording
from gapwatch.incidents.incident import COMMENTS, Change, Transition
from gapwatch.reports.report_data import Reconciled, Recovered, ReportData

SOURCES = {"sgtm": "the tagging server's logs", "shopify": "the shop's orders", "orders": "the shop's orders"}


def percent(share: float) -> str:
    """Never rounded to all or to nothing."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def impact(report: ReportData) -> str:
    """What became of the data."""
    incident = report.incident
    if incident.resolved_at or not incident.events_lost or incident.days:
        return report.words.data
    # The count is the last check's, however much later the report is written.
    until = max(filter(None, (finding.counted_until for finding in incident.findings)), default=None)
    when = f"up to {local_time(until, report.zone, incident.started_at)}" if until else "so far"
    return f"{report.words.data} About {counted(incident.events_lost, report.telling.unit)} {when} (an estimate)."


def cause(report: ReportData) -> str:
    """As a person has noted it, or else as far as it is known. Google is named for it only by its own status feed."""
    if report.incident.cause:
        return report.incident.cause
    status = report.google_status
    if status and status.summaries and not report.incident.is_dismissed:
        return f"{report.words.cause} At the time, Google's status page reported: “{' '.join(status.summaries)}”"
    return report.words.cause


def missing_orders(report: ReportData) -> str | None:
    found, incident = report.matched, report.incident
    if not found:
        return None
    span = report.telling.between(incident.started_at, min(incident.ended_at or found.at, found.at))
    if not found.missing_orders:
        return f"We found no order placed {span} to be missing from GA4{'' if found.final else ' so far'}."
    what = f"{counted(found.missing_orders, 'purchase')} worth {revenue_text(found.missing_revenue)}"
    if report.is_broken_data:
        return f"Apart from this fault, GA4 lacks {what} of that time, as it lacks some on any day."
    is_sure = report.words.is_loss and (found.final or incident.confirmed or incident.settlement)
    claim = f"GA4 did not receive {what}" if is_sure else f"{what} did not reach GA4's export"
    claim = f"{span.replace('between', 'Between')}, {claim}."
    if not found.final and incident.settlement:
        claim += " That was counted before Google delivered the day's full data."
    elif not found.final:
        claim += " That may still fall, when Google delivers the day's full data."
    if found.usual_tracking_rate is not None and found.usual_tracking_rate < 1:
        claim += f" GA4 misses about {percent(1 - found.usual_tracking_rate)} of orders on a normal day too."
    return claim


def recovery(report: ReportData) -> str | None:
    """What has been recovered or, failing that, what can be."""
    rebuilt = report.recovered
    if not (rebuilt and rebuilt.restored_purchases):
        return None if report.is_broken_data and not rebuilt else _rebuilding(report)
    restored = (
        f"We have restored the values of {counted(rebuilt.restored_purchases, 'purchase')}, "
        f"{revenue_text(rebuilt.restored_revenue)} in all, for use in dashboards."
    )
    if report.is_broken_data or not rebuilt.recovered_purchases:
        return f"{restored} This does not change GA4's own reports."
    return f"{restored} {_rebuilding(report)}"


def _rebuilding(report: ReportData) -> str | None:
    found, rebuilt = report.matched, report.recovered
    if rebuilt and rebuilt.recovered_purchases:
        sources = joined([*dict.fromkeys(name for source, name in SOURCES.items() if rebuilt.by_source.get(source))])
        worth = f" worth {revenue_text(rebuilt.recovered_revenue)}" if rebuilt.recovered_revenue else ""
        share = f" ({percent(report.recovered_share)} of those missing)" if report.recovered_share else ""
        return (
            f"We have rebuilt {counted(rebuilt.recovered_purchases, 'purchase')}{worth}{share}"
            f"{sources and f' from {sources}'}, for use in dashboards.{_difference(found, rebuilt)} "
            "This does not change GA4's own reports, and sessions and users cannot be rebuilt."
        )
    if rebuilt:
        return "We found no purchases to rebuild."
    if found and found.missing_orders and report.words.is_loss:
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


def milestones(report: ReportData) -> list[tuple[datetime, str]]:
    incident = report.incident
    entries = []
    for one in report.timeline:
        # The client is not shown a loss that was later taken back.
        is_withdrawn = (
            report.for_client and incident.is_dismissed and one.change not in (Change.OPENED, Change.DISMISSED)
        )
        if one.change not in COMMENTS and not is_withdrawn:
            entries.append((one.at, _change(one, for_client=report.for_client)))
        if not report.for_client and (by_hand := wording.by_hand(one)):
            entries.append((one.at, by_hand))
    if report.words.beginning:
        entries.insert(0, (incident.started_at, report.words.beginning))
        if incident.ended_at and incident.ending is Ending.RECOVERED:
            entries.insert(1, (incident.ended_at, "Data began to arrive normally again."))
    return sorted([*entries, *work_done(report)], key=lambda entry: entry[0])


def work_done(report: ReportData) -> list[tuple[datetime, str]]:
    """The latest runs of `reconcile` and `recover`, for a timeline."""
    entries = []
    if found := report.reconciled:
        entries.append((found.at, f"Orders were matched with GA4: {found.missing_orders:,} missing."))
    if rebuilt := report.recovered:
        restored = f" Restored {counted(rebuilt.restored_purchases, 'value')}." * bool(rebuilt.restored_purchases)
        entries.append((rebuilt.at, f"Rebuilt {counted(rebuilt.recovered_purchases, 'purchase')}.{restored}"))
    return entries


def _change(transition: Transition, *, for_client: bool) -> str:
    lead = {
        Change.OPENED: "Alert raised",
        Change.WORSENED: "It got worse",
        Change.SPREAD: "It spread",
        Change.LOCATED: "It was located",
        Change.IMPROVED: "A part recovered, leaving",
        Change.RECLASSIFIED: f"Now judged a {kinds.words(Telling(transition.incident, transition.at)).kind_name}",
        Change.REMINDER: "Still open",
        Change.RESOLVED: "Closed",
        Change.SETTLED: "Settled",
        Change.DISMISSED: "Closed",
    }[transition.change]
    return f"{lead}: {wording.as_it_was(transition, for_client=for_client)}."
