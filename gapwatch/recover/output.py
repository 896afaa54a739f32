"""`recover`'s result, in the terminal and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from shlex import quote

from gapwatch.core.output import print_table, say
from gapwatch.core.text import counted, local_time, money, revenue_text, short_time
from gapwatch.orders.matching.status import REASON_TEXTS
from gapwatch.orders.order import Campaign, Purchase
from gapwatch.recover.merge.objections import RowReason
from gapwatch.recover.result import Recovery, revenue_of
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.sgtm.event import Junk

PURCHASES_LISTED = 10
REASONS: dict[str, str] = {
    **{str(reason): text for reason, text in REASON_TEXTS.items()},
    Junk.DEBUG: "a hit in debug mode",
    Junk.INTERNAL: "a hit from internal traffic",
    Junk.REFUSED: "a hit that the server refused",
    RowReason.NO_ORDER: "the shop has no such order",
    RowReason.NOT_IN_LOGS: "the logs have no such hit",
    RowReason.NOT_IN_EXPORT: "the daily table has no such purchase",
    RowReason.UNDONE: "undone",
}


def document(result: Recovery) -> dict[str, object]:
    traffic = result.traffic
    return {
        "name": result.name,
        "from": result.window.start,
        "to": result.window.end,
        "dry_run": result.is_dry_run,
        "undo": result.is_undo,
        "table": result.table,
        "view": result.view,
        "recovered": {"purchases": len(result.recovered), "revenue": revenue_of(result.recovered)},
        "restored": {"purchases": len(result.restored), "revenue": revenue_of(result.restored)},
        "by_source": result.by_source,
        "left_out": {REASONS[reason]: count for reason, count in result.left_out.items()},
        "left_out_codes": result.left_out,
        "not_booked": [_without_row(*each) for each in result.not_booked],
        "removed": [_without_row(row, reason) | {"source": row.source} for row, reason in result.removed],
        "sgtm": traffic and {"hits_read": traffic.hits, "hits_not_shown": traffic.hidden},
        "events": result.events_table
        and {"table": result.events_table, "removed" if result.is_undo else "added": result.other_events},
        "warnings": [warning.text for warning in result.warnings],
        "warning_codes": [warning.code for warning in result.warnings],
        "errors": list(map(str, result.errors)),
        "purchases": list(map(_purchase, result.purchases)),
    }


def _without_row(each: Purchase, reason: str) -> dict[str, object]:
    transaction_id = next(iter(each.transaction_ids), None)
    about = {"transaction_id": transaction_id, "value": each.value, "currency": each.currency, "at": each.at}
    return about | {"reason": REASONS[reason], "reason_code": reason}


def _purchase(each: Transaction) -> dict[str, object]:
    campaign = each.campaign or Campaign()
    return {
        "transaction_id": each.transaction_id,
        "source": each.source,
        "value": each.value,
        "currency": each.currency,
        "value_in_usd": each.value_in_usd,
        "at": each.at,
        "order": each.order and each.order.name,
        "channel": each.order and each.order.channel,
        "client_id": each.client_id,
        "session_id": each.session_id,
        "campaign": {"source": campaign.source, "medium": campaign.medium, "name": campaign.name},
        "provisional": each.is_provisional,
    }


def print_summary(result: Recovery, most: int = PURCHASES_LISTED) -> None:
    window, zone = result.window, result.zone
    say(f"{result.name}: {_headline(result)}", "bold")
    say(f"From {local_time(window.start, zone)} to {local_time(window.end, zone)}.\n")
    if result.purchases:
        as_sent = [each for each in result.purchases if each.source is not Source.EXPORT or not each.is_revalued]
        groups = {str(source): [each for each in as_sent if each.source is source] for source in Source}
        groups[f"{Source.EXPORT}, value restored"] = result.restored
        totals = [(source, f"{len(rows):,}", _worth(rows)) for source, rows in groups.items() if rows]
        print_table(("Source", "Purchases", "Revenue"), totals, right=("Purchases", "Revenue"))
        say()
    if result.recovered and most:
        _print_recovered(result, most)
        say()
    removed = "Would take out" if result.is_dry_run else "Taken out"
    for title, rows in (("Not booked", result.not_booked), (removed, () if result.is_undo else result.removed)):
        if rows and most:
            _print_without_row(title, rows, result, most)
            say()
    for note in _notes(result):
        say(note)


def _worth(purchases: Sequence[Purchase]) -> str:
    return revenue_text(revenue_of(purchases))


def _headline(result: Recovery) -> str:
    if result.is_undo:
        return _undo_headline(result)
    done = []
    if result.restored:
        verb = "would restore" if result.is_dry_run else "restored"
        done.append(f"{verb} the values of {counted(len(result.restored), 'purchase')}, {_worth(result.restored)}")
    if result.recovered:
        verb = "would recover" if result.is_dry_run else "recovered"
        worth = f", worth {worth}" if (worth := _worth(result.recovered)) else ""
        done.append(f"{verb} {counted(len(result.recovered), 'purchase')}{worth}")
    return f"{'; '.join(done) or 'the sources show no purchase that the export lacks and that can be recovered'}."


def _undo_headline(result: Recovery) -> str:
    if not result.removed:
        return "the table has no row for this window."
    recovered = [row for row, _ in result.removed if row.source is not Source.EXPORT]
    worth = f", worth {worth}" if (worth := _worth(recovered)) else ""
    rows, purchases = counted(len(result.removed), "row"), counted(len(recovered), "recovered purchase")
    return f"{'would take' if result.is_dry_run else 'took'} out {rows}, with {purchases}{worth}."


def _cells(each: Purchase, zone: tzinfo) -> tuple[str, str, str]:
    value = "" if each.value is None else money(each.value, each.currency)
    return next(iter(each.transaction_ids), "(no ID)"), short_time(each.at, zone), value


def _print_without_row(title: str, purchases: Sequence[tuple[Purchase, str]], result: Recovery, most: int) -> None:
    rows = [(*_cells(each, result.zone), REASONS[reason]) for each, reason in purchases[:most]]
    print_table((title, "Time", "Value", "Reason"), rows, right=["Value"])
    _say_more(len(purchases) - len(rows))


def _say_more(count: int) -> None:
    if count:
        say(f"And {count:,} more: --format json lists them all.", "dim")


def _print_recovered(result: Recovery, most: int) -> None:
    rows = [
        (
            *_cells(each, result.zone),
            each.source,
            " / ".join(filter(None, (each.campaign.source, each.campaign.medium))) if each.campaign else "",
        )
        for each in result.recovered[:most]
    ]
    print_table(("Transaction", "Time", "Value", "From", "Source / medium"), rows, right=["Value"])
    _say_more(len(result.recovered) - len(rows))


def _notes(result: Recovery) -> Iterator[str]:
    if result.left_out:
        counts = (f"{count:,} ({REASONS[reason]})" for reason, count in result.left_out.items())
        yield f"Left out: {'; '.join(counts)}."
    if provisional := sum(each.is_provisional for each in result.purchases):
        yield f"Provisional: {counted(provisional, 'row')} from an intraday table. Run this again tomorrow."
    if result.events_table:
        would, did, where = ("Would take", "Took", "out of") if result.is_undo else ("Would add", "Added", "to")
        events = counted(result.other_events, "other event")
        yield f"{would if result.is_dry_run else did} {events} {where} {result.events_table}"
    if result.is_undo and not result.removed:
        return
    if result.is_dry_run:
        yield f"Nothing was written. The table {'is' if result.is_undo else 'would be'} {result.table}"
    elif result.view:
        yield f"Table: {result.table}\nView for dashboards: {result.view}"
    else:
        file = Path(result.table)
        file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        yield f"Table: {file}\nWith the export: `gapwatch sql run united_purchases -p {quote(result.name)}`"
