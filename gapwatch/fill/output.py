"""What the `fill` commands print."""

from collections import Counter
from collections.abc import Sequence
from shlex import quote
from typing import TYPE_CHECKING, Any

from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format, RowsFormat
from gapwatch.core.text import counted, local_time, money, revenue_text, short_time
from gapwatch.fill.controls import NEVER_ARRIVE, Book, revenue
from gapwatch.fill.entry import Entry, Kind, Mode, OrderKey, Status

if TYPE_CHECKING:
    from gapwatch.fill.run import Run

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
NO_RECORD = "unknown: fill has no record of it. It keeps listed orders for good, and other orders for 14 days"


def _row(book: Book, entry: Entry) -> tuple[object, ...]:
    """In the order of COLUMNS."""
    at, sent_at = entry.at.astimezone(book.zone), entry.sent_at and entry.sent_at.astimezone(book.zone)
    what = (entry.label, entry.kind, entry.status, entry.why, entry.reason, entry.order.id, at)
    return (*what, entry.value, entry.currency, entry.transaction_id, entry.has_consent, sent_at, entry.delivery)


def _documents(book: Book, entries: Sequence[Entry]) -> list[Document]:
    return [dict(zip(COLUMNS, _row(book, entry), strict=True)) for entry in entries]


def _mode_document(book: Book) -> Document:
    standing = book.standing
    return {"property": book.name, "mode": standing.mode, "why": book.why, "warnings": _warnings(book)}


def _print_mode(book: Book) -> None:
    output.say(f"{book.name}: {book.standing.mode.replace('_', ' ')} ({book.why}).", "bold")


def _print_entries(book: Book, entries: Sequence[Entry], most: int) -> None:
    rows = [
        (e.label, short_time(e.at, book.zone), money(e.value, e.currency), e.status, e.why or "")
        for e in entries[-most:]
    ]
    if rows:
        output.print_table(("Order", "Time", "Value", "Status", "Reason"), rows, right=("Value",))
    if len(entries) > most:
        command = f"gapwatch fill history {quote(book.name)} --format csv"
        output.say(f"The latest {most:,} of {len(entries):,}; `{command}` has them all.", "dim")


def _warnings(book: Book) -> list[str]:
    standing, warnings = book.standing, []
    if standing.held_because:
        warnings.append(f"Nothing can be sent: {standing.held_because}. Sending resumes by itself.")
    if standing.sends_unseen:
        warnings.append(f"The latest sends never showed up in the export. {NEVER_ARRIVE}")
    if standing.mode is Mode.SENDING and (older := book.needing_first_use):
        warnings.append(
            f"Not sending {counted(len(older), 'planned event')} from over 26 hours before this ledger was created: "
            "a lost ledger may have sent them. If there was none, run "
            f"`gapwatch fill approve {quote(book.name)} --first-use`."
        )
    return warnings


def _warn(book: Book) -> None:
    for warning in _warnings(book):
        log.warning("%s: %s", book.name, warning)


def log_troubles(run: "Run") -> None:
    if run.book:
        _warn(run.book)
    for error in run.errors:
        log.error("%s: %s", run.name, error)


def run_document(run: "Run") -> Document:
    error = "\n".join(map(str, run.errors)) or None
    if run.book is None:
        return {"property": run.name, "mode": None, "error": error, "entries": []}
    changed = {entry.id for entry in run.changed}
    pairs = zip(run.book.entries, _documents(run.book, run.book.entries), strict=True)
    entries = [document | {"changed": entry.id in changed} for entry, document in pairs]
    return _mode_document(run.book) | {"error": error, "waiting": dict(run.waiting), "entries": entries}


def print_run(run: "Run", most: int = MOST_ROWS) -> None:
    """Where they do not all fit, skipped orders are only counted, so that they hide none that is to be sent."""
    if run.book is None:
        return
    _print_mode(run.book)
    skipped = [entry for entry in run.changed if entry.status is Status.SKIPPED] if len(run.changed) > most else []
    _print_entries(
        run.book, [entry for entry in run.changed if not skipped or entry.status is not Status.SKIPPED], most
    )
    counts = Counter(entry.status for entry in run.changed)
    if counts or not run.errors:
        news = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        output.say(f"This run: {news or 'nothing new'}.")
    for why, orders in Counter(entry.why for entry in skipped).most_common():
        output.say(f"  {orders:,} skipped: {why}.")
    for reason, orders in run.waiting.items():
        output.say(f"{counted(orders, 'order')} waiting: {reason}.")


def approval_document(book: Book) -> Document:
    return _mode_document(book) | {
        "planned": len(book.planned),
        "with_consent_record": sum(entry.has_consent for entry in book.planned),
        "needing_first_use": len(book.needing_first_use),
        "entries": _documents(book, book.planned),
    }


def print_approval(book: Book) -> None:
    _print_mode(book)
    _print_entries(book, book.planned, MOST_ROWS)
    orders = [entry for entry in book.planned if entry.kind is Kind.PURCHASE]
    if orders:
        output.say(
            f"{counted(len(orders), 'order')} planned, worth {revenue_text(revenue(orders))}; "
            f"{sum(entry.has_consent for entry in orders):,} with a consent record."
        )
    elif book.standing.last_run_at is None:
        output.say("There has been no dry run, so the next run sends what it finds. `gapwatch fill pause` stops it.")
    elif not book.planned:
        output.say("No order is planned now.")
    _warn(book)


def report_mode(book: Book, output_format: Format) -> None:
    if output_format is Format.JSON:
        output.print_json(_mode_document(book))
    else:
        _print_mode(book)


def report_history(book: Book, entries: Sequence[Entry], output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        output.print_json(_mode_document(book) | {"entries": _documents(book, entries)})
    elif output_format is RowsFormat.CSV:
        output.print_csv(COLUMNS, (_row(book, entry) for entry in entries))
    else:
        _print_mode(book)
        _print_entries(book, entries, MOST_HISTORY_ROWS)
        output.say(f"{counted(len(entries), 'entry', 'entries')}; times are in {book.zone}.")


def report_status(book: Book, output_format: Format) -> None:
    last_run_at, rate = book.standing.last_run_at, book.tracking_rate
    if output_format is Format.JSON:
        figures = {"counts": book.counts, "revenue_restored": book.restored, "tracking_rate": rate}
        output.print_json(_mode_document(book) | figures | {"last_run_at": last_run_at})
        return
    _print_mode(book)
    output.say(f"Last run: {local_time(last_run_at, book.zone) if last_run_at else 'never'}.")
    output.say(f"Entries: {', '.join(f'{count:,} {status}' for status, count in book.counts.items())}.")
    output.say(f"Revenue restored: {revenue_text(book.restored) or 'nothing'}.")
    tracked = "not known yet" if rate is None else f"{rate:.1%} of the last 14 days' orders, by the shop's own tag"
    output.say(f"Tracking rate: {tracked}.")
    for warning in _warnings(book):
        output.say(warning, "yellow")


def report_order(asked: str, book: Book, found: tuple[OrderKey, str] | None, output_format: Format) -> None:
    name, answer = (found[0].name, found[1]) if found else (asked, NO_RECORD)
    if output_format is Format.JSON:
        status, _, reason = answer.partition(": ")
        about = {"name": name, "status": status.replace(" ", "_"), "reason": reason or None}
        output.print_json(_mode_document(book) | about | {"entries": _documents(book, book.entries)})
        return
    output.say(f"{name}: {answer}")
    for entry in book.entries:
        if entry.kind is not Kind.PURCHASE:
            output.say(f"{entry.label}: {entry.answer}")
