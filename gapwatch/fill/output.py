"""What the `fill` commands print."""

from collections import Counter
from collections.abc import Sequence
from shlex import quote
from typing import TYPE_CHECKING, Any

from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format, RowsFormat
from gapwatch.core.text import Caveat, counted, local_time, money, revenue_text, short_time
from gapwatch.fill.controls import LedgerReport, revenue
from gapwatch.fill.entry import EntryKind, EntryStatus, LedgerEntry, Mode, OrderKey
from gapwatch.fill.reasons import Answer, AnswerStatus, FillReason, Why
from gapwatch.fill.wording import NEVER_ARRIVE, answer_text, reason_text

if TYPE_CHECKING:
    from gapwatch.fill.run import FillRun

Document = dict[str, Any]

COLUMNS = (
    "name",
    "kind",
    "status",
    "reason",
    "reason_code",
    "order_id",
    "at",
    "value",
    "currency",
    "transaction_id",
    "has_consent",
    "sent_at",
    "delivery",
)
# Tables are for a glance or a cron log. JSON and CSV are never cut.
MOST_ROWS = 20
MOST_HISTORY_ROWS = 1000
NO_RECORD = Answer(AnswerStatus.UNKNOWN, Why(FillReason.NO_RECORD))


def _row(report: LedgerReport, entry: LedgerEntry) -> tuple[object, ...]:
    """An entry's values, in the order of COLUMNS."""
    at, sent_at = entry.at.astimezone(report.zone), entry.sent_at and entry.sent_at.astimezone(report.zone)
    why = entry.why
    what = (entry.label, entry.kind, entry.status, reason_text(why) or None, why.reason, entry.order.id, at)
    return (*what, entry.value, entry.currency, entry.transaction_id, entry.has_consent, sent_at, entry.delivery)


def _documents(report: LedgerReport, entries: Sequence[LedgerEntry]) -> list[Document]:
    return [dict(zip(COLUMNS, _row(report, entry), strict=True)) for entry in entries]


def _mode_document(report: LedgerReport) -> Document:
    warnings = _warnings(report)
    return {
        "property": report.name,
        "mode": report.state.mode,
        "why": reason_text(report.why),
        "why_code": report.why.reason,
        "warnings": [warning.text for warning in warnings],
        "warning_codes": [warning.code for warning in warnings],
    }


def _print_mode(report: LedgerReport) -> None:
    output.say(f"{report.name}: {report.state.mode.replace('_', ' ')} ({reason_text(report.why)}).", "bold")


def _print_entries(report: LedgerReport, entries: Sequence[LedgerEntry], most: int) -> None:
    rows = [
        (e.label, short_time(e.at, report.zone), money(e.value, e.currency), e.status, reason_text(e.why))
        for e in entries[-most:]
    ]
    if rows:
        output.print_table(("Order", "Time", "Value", "Status", "Reason"), rows, right=("Value",))
    if len(entries) > most:
        command = f"gapwatch fill history {quote(report.name)} --format csv"
        output.say(f"The latest {most:,} of {len(entries):,}; `{command}` has them all.", "dim")


def _warnings(report: LedgerReport) -> list[Caveat]:
    state, warnings = report.state, []
    if held := state.held_because:
        text = f"Nothing can be sent: {reason_text(held)}. Sending resumes by itself."
        warnings.append(Caveat(str(held.reason), text))
    if state.sends_unseen:
        warnings.append(Caveat("sends_unseen", f"The latest sends never showed up in the export. {NEVER_ARRIVE}"))
    if state.mode is Mode.SENDING and (older := report.needing_first_use):
        text = (
            f"Not sending {counted(len(older), 'planned event')} from over 26 hours before this ledger was created: "
            "a lost ledger may have sent them. If there was none, run "
            f"`gapwatch fill approve {quote(report.name)} --first-use`."
        )
        warnings.append(Caveat("needs_first_use", text))
    return warnings


def _warn(report: LedgerReport) -> None:
    for warning in _warnings(report):
        log.warning("%s: %s", report.name, warning.text)


def log_troubles(run: "FillRun") -> None:
    if run.report:
        _warn(run.report)
    for error in run.errors:
        log.error("%s: %s", run.name, error)


def run_document(run: "FillRun") -> Document:
    error = "\n".join(map(str, run.errors)) or None
    if run.report is None:
        return {"property": run.name, "mode": None, "error": error, "entries": []}
    changed = {entry.id for entry in run.changed}
    pairs = zip(run.report.entries, _documents(run.report, run.report.entries), strict=True)
    entries = [document | {"changed": entry.id in changed} for entry, document in pairs]
    return _mode_document(run.report) | {
        "error": error,
        "waiting": {reason_text(why): orders for why, orders in run.waiting.items()},
        "waiting_codes": Counter(why.reason for why in run.waiting.elements()),
        "entries": entries,
    }


def print_run(run: "FillRun", most: int = MOST_ROWS) -> None:
    """Print what a run changed.

    Where they do not all fit, skipped orders are only counted, so that they hide none that is to be sent.
    """
    if run.report is None:
        return
    _print_mode(run.report)
    skipped = [entry for entry in run.changed if entry.status is EntryStatus.SKIPPED] if len(run.changed) > most else []
    _print_entries(
        run.report, [entry for entry in run.changed if not skipped or entry.status is not EntryStatus.SKIPPED], most
    )
    counts = Counter(entry.status for entry in run.changed)
    if counts or not run.errors:
        news = ", ".join(f"{counts[status]:,} {status}" for status in EntryStatus if counts[status])
        output.say(f"This run: {news or 'nothing new'}.")
    for why, orders in Counter(entry.why for entry in skipped).most_common():
        output.say(f"  {orders:,} skipped: {reason_text(why)}.")
    for why, orders in run.waiting.items():
        output.say(f"{counted(orders, 'order')} waiting: {reason_text(why)}.")


def approval_document(report: LedgerReport) -> Document:
    return _mode_document(report) | {
        "planned": len(report.planned),
        "with_consent_record": sum(entry.has_consent for entry in report.planned),
        "needing_first_use": len(report.needing_first_use),
        "entries": _documents(report, report.planned),
    }


def print_approval(report: LedgerReport) -> None:
    _print_mode(report)
    _print_entries(report, report.planned, MOST_ROWS)
    orders = [entry for entry in report.planned if entry.kind is EntryKind.PURCHASE]
    if orders:
        output.say(
            f"{counted(len(orders), 'order')} planned, worth {revenue_text(revenue(orders))}; "
            f"{sum(entry.has_consent for entry in orders):,} with a consent record."
        )
    elif report.state.last_run_at is None:
        output.say("There has been no dry run, so the next run sends what it finds. `gapwatch fill pause` stops it.")
    elif not report.planned:
        output.say("No order is planned now.")
    _warn(report)


def report_mode(report: LedgerReport, output_format: Format) -> None:
    if output_format is Format.JSON:
        output.print_json(_mode_document(report))
    else:
        _print_mode(report)


def report_history(report: LedgerReport, entries: Sequence[LedgerEntry], output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        output.print_json(_mode_document(report) | {"entries": _documents(report, entries)})
    elif output_format is RowsFormat.CSV:
        output.print_csv(COLUMNS, (_row(report, entry) for entry in entries))
    else:
        _print_mode(report)
        _print_entries(report, entries, MOST_HISTORY_ROWS)
        output.say(f"{counted(len(entries), 'entry', 'entries')}; times are in {report.zone}.")


def report_status(report: LedgerReport, output_format: Format) -> None:
    last_run_at, rate = report.state.last_run_at, report.tracking_rate
    if output_format is Format.JSON:
        figures = {"counts": report.counts, "revenue_restored": report.restored, "tracking_rate": rate}
        output.print_json(
            _mode_document(report) | figures | {"unconfirmed": report.unconfirmed, "last_run_at": last_run_at}
        )
        return
    _print_mode(report)
    output.say(f"Last run: {local_time(last_run_at, report.zone) if last_run_at else 'never'}.")
    output.say(f"Entries: {', '.join(f'{count:,} {status}' for status, count in report.counts.items())}.")
    if report.unconfirmed:
        output.say(f"Unconfirmed: {report.unconfirmed:,} of those sent may not have arrived, as a run was stopped.")
    output.say(f"Revenue restored: {revenue_text(report.restored) or 'nothing'}.")
    tracked = "not known yet" if rate is None else f"{rate:.1%} of the last 14 days' orders, by the shop's own tag"
    output.say(f"Tracking rate: {tracked}.")
    for warning in _warnings(report):
        output.say(warning.text, "yellow")


def report_order(
    asked: str, report: LedgerReport, found: tuple[OrderKey, Answer] | None, output_format: Format
) -> None:
    name, answer = (found[0].name, found[1]) if found else (asked, NO_RECORD)
    if output_format is Format.JSON:
        why = answer.why
        about = {"name": name, "status": answer.status, "reason": reason_text(why) or None, "reason_code": why.reason}
        output.print_json(_mode_document(report) | about | {"entries": _documents(report, report.entries)})
        return
    output.say(f"{name}: {answer_text(answer)}")
    for entry in report.entries:
        if entry.kind is not EntryKind.PURCHASE:
            output.say(f"{entry.label}: {answer_text(entry.answer)}")
