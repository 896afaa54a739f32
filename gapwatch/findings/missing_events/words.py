"""Missing events in words, for the team and for the client. Each sentence claims only what is known."""

from dataclasses import replace

from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted, joined
from gapwatch.core.time import HOUR
from gapwatch.detect.deviation import STRAY_SHARE
from gapwatch.findings.case import Case, Ending, Settlement, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import FollowUp, Words
from gapwatch.findings.missing_events import client_words, fewer_sales
from gapwatch.findings.missing_events.facts import (
    has_all_but_stopped,
    is_evident,
    is_loss,
    is_of_one_segment,
    is_stalled,
    leading_subjects,
)
from gapwatch.findings.missing_events.where import advice

MOST_SUBJECTS = 3


def shortfall(finding: Finding) -> str:
    """The share of expected that is missing, which is 100% only if nothing came."""
    lost = 1 - finding.observed / finding.expected if finding.expected > finding.observed else 0
    return f"{min(lost, 0.99) if finding.observed else lost:.0%}"


def headline(finding: Finding, telling: Telling) -> str:
    span = telling.span(finding.started_at, finding.ended_at)
    if is_stalled(telling.case):
        return f"GA4's export to BigQuery {'stalled' if finding.ended_at else 'has stalled'} {span}"
    name = telling.name(finding.subject)
    return f"{name} down {shortfall(finding)} {span}" if finding.observed else f"no {name} {span}"


def figures(finding: Finding, telling: Telling, measure: str) -> str:
    name = telling.name(finding.subject, finding.observed)
    if finding.subject == TOTAL and len(telling.case.current) > 1:
        name += " in all"
    until = finding.ended_at
    # A daily export, or an old check, knows nothing of the hours since.
    if not until and finding.counted_until and telling.now - finding.counted_until > 2 * HOUR:
        until = finding.counted_until
    alike = " Every segment fell alike." if finding.details.get("fell_alike") else ""
    return f"{finding.observed:,} {name} {telling.span(finding.started_at, until)}; {measure}.{alike}"


def of_case(telling: Telling) -> Words:
    case = telling.case
    kind_name = "processing delay" if is_stalled(case) else "collection failure"
    is_sure = case.settlement or (case.confirmed and case.ending is not Ending.NEW_NORMAL)
    fate = "lost" if is_sure and is_evident(case) else "delayed" if is_stalled(case) and not is_sure else "missing"
    words = Words(
        kind_name=kind_name if case.is_ga4 else "missing rows",
        title=f"{'Data gap' if is_loss(case) else 'Data delay'}: {_subjects(telling)}",
        outcome=_outcome(telling),
        data=_loss(telling) if case.resolved_at else _data_status(case),
        next_step=_step_afterwards(telling) if case.resolved_at else _next_step(telling),
        client_headline=client_words.headline(replace(telling, for_client=True)),
        client_line=client_words.line(replace(telling, for_client=True)),
        summary=_summary(telling),
        beginning=f"The drop in {_subjects(telling)} began.",
        cause=client_words.cause(telling),
        fate=fate,
        is_loss=is_loss(case),
        is_mended=True,
        follow_up=_follow_up(case),
    )
    return fewer_sales.reworded(words, telling) if fewer_sales.is_fewer_sales(case) else words


def _subjects(telling: Telling) -> str:
    names = [telling.name(subject) for subject in leading_subjects(telling.case.own)]
    return joined(names if len(names) <= MOST_SUBJECTS else [*names[: MOST_SUBJECTS - 1], "others"])


def _outcome(telling: Telling) -> str:
    case, start = telling.case, telling.when(telling.case.started_at)
    if case.ending is Ending.NEW_NORMAL:
        return f"the change since {start} is now the new normal"
    if not telling.is_settling:
        return f"recovered at {telling.when(case.ended_at or telling.now)}, after {case.duration(telling.now)}"
    if case.settlement is Settlement.ARRIVED_LATE:
        return f"nothing was lost in the gap from {start}: the {telling.unit}s arrived late"
    if not is_evident(case):
        return f"the daily table is low too, for the drop from {start}"
    return f"the gap from {start} was {'partly ' if case.settlement is Settlement.PARTLY_LOST else ''}lost"


def _data_status(case: Case) -> str:
    if not case.is_ga4:
        return "The rows are missing from the table. Its source may still have them."
    if is_stalled(case):
        return "Not being lost: GA4 Realtime shows these events. They should reach the export in 24 to 72 hours."
    if case.confirmed and is_evident(case):
        return "Being lost: GA4 Realtime lacks these events too."
    if case.confirmed:
        return "Not late: GA4 Realtime is as low. Either events are being lost, or there are fewer visitors."
    if case.current[0].details.get("is_in_daily_table"):
        return "Missing from the daily table, so not just late."
    if is_of_one_segment(case):
        return "Probably lost, not late: the other segments' events are arriving."
    return "Missing from the export and possibly lost: unconfirmed until the daily table settles it."


def _loss(telling: Telling) -> str:
    case = telling.case
    about = f"About {counted(case.events_lost, telling.unit)}"
    if case.settlement is Settlement.ARRIVED_LATE:
        return f"None lost: the missing {telling.unit}s arrived late."
    if case.ending is Ending.NEW_NORMAL:
        return f"{about} fewer than the old level would have brought (an estimate)."
    if not case.is_ga4:
        return f"{about} missing (an estimate)."
    if (case.settlement or case.confirmed) and not is_evident(case):
        witness = "the daily table" if case.settlement else "GA4 Realtime"
        return (
            f"{about} fewer than usual (an estimate), in {witness} too. They were lost, or there were fewer visitors."
        )
    if case.settlement is Settlement.LOST:
        return f"{about} lost (an estimate): the daily table lacks them too."
    if case.settlement is Settlement.PARTLY_LOST:
        return f"{about} lost (an estimate). The rest came with the daily table."
    if is_stalled(case):
        return f"{about} delayed, not lost (an estimate). They should come with the daily table."
    if case.confirmed:
        return f"{about} lost (an estimate)."
    if case.current[0].details.get("is_in_daily_table"):
        return f"{about} missing from the daily table (an estimate), so not just late."
    if is_of_one_segment(case):
        return f"{about} probably lost, not late (an estimate): the other segments' events arrived."
    return f"{about} possibly lost (an estimate, until the daily table settles it)."


def _next_step(telling: Telling) -> str:
    case = telling.case
    if not case.is_ga4:
        return "Check the job that loads this table, then load the missing period again."
    if is_stalled(case):
        return "Check GA4's BigQuery link and the project's billing, then wait. Do not backfill."
    orders = f" Missed orders: {telling.command('reconcile')}" if "reconcile" in telling.commands else ""
    anywhere = f"{'Check' if case.orders else 'Check the site, then'} the latest tag, consent or code change."
    return f"{advice(case) or anywhere}{orders}"


def _step_afterwards(telling: Telling) -> str:
    case = telling.case
    if case.ending is Ending.NEW_NORMAL:
        stopped = leading_subjects([one for one in case.own if one.new_normal and one.share <= STRAY_SHARE])
        if stopped:
            names = " or ".join(map(telling.name, stopped))
            return f"Nothing, if it was meant. gapwatch expects no {names} until they are back, then watches again."
        return "Nothing, if the change was meant. From now on gapwatch alerts on drops from the new level."
    if not case.is_ga4:
        return "Load the missing period again, if the pipeline has not."
    if not is_loss(case):
        return "No backfill is needed."
    report = [] if telling.period_option else [f"`gapwatch incidents report {case.id}`"]
    left = [telling.command(name) for name in telling.commands if name not in telling.done]
    return ", then ".join([*left, *report]) or "Check what changed at that time."


def _summary(telling: Telling) -> str:
    case, subjects = telling.case, _subjects(telling)
    is_over = case.ending is Ending.RECOVERED
    when = (
        telling.between(case.started_at, case.ended_at)
        if is_over and case.ended_at
        else telling.span(case.started_at, None)
    )
    if case.ending is Ending.NEW_NORMAL:
        return f"There have been fewer {subjects} {when}."
    if not is_loss(case):
        return f"GA4's export of {subjects} {'was' if is_over else 'has been'} delayed {when}."
    lead = case.findings[0]
    if has_all_but_stopped([lead]):
        what = f"{'Almost no' if lead.observed else 'No'} {telling.name(lead.subject)}"
    else:
        what = f"Fewer {subjects} than usual"
    return f"{what} {'were' if is_over else 'have been'} recorded {when}."


def _follow_up(case: Case) -> FollowUp | None:
    if not case.is_ga4:
        return FollowUp("Check the job that loads the table", "", "Load the missing period", is_done=False)
    if is_loss(case):
        return None
    # The stream's return does not show that what it skipped has come.
    has_come = case.settlement is not None
    return FollowUp(
        "Check the BigQuery link and billing", "Do not backfill.", "Confirm that the data has arrived", has_come
    )
