"""`recover`'s result, in the terminal and as JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import quote

from gapwatch.core.output import print_table, say
from gapwatch.core.text import counted, local_time, money, revenue_text, short_time
from gapwatch.orders.matching.match import REASON_TEXTS
from gapwatch.orders.order import Campaign
from gapwatch.recover.result import Recovery, revenue_of
from gapwatch.recover.transaction import Source, Transaction

PURCHASES_LISTED = 10


def document(result: Recovery) -> dict[str, object]:
    traffic = result.traffic
    return {
        "name": result.name,
        "from": result.window.start,
        "to": result.window.end,
        "dry_run": result.is_dry_run,
        "table": result.table,
        "view": result.view,
        "recovered": {"purchases": len(result.recovered), "revenue": revenue_of(result.recovered)},
        "by_source": result.by_source,
        "left_out": {REASON_TEXTS[reason]: count for reason, count in result.left_out.items()},
        "left_out_codes": result.left_out,
        "sgtm": traffic and {"hits_read": traffic.hits, "hits_not_shown": traffic.hidden},
        "events": result.events_table and {"table": result.events_table, "added": result.new_events},
        "warnings": [warning.text for warning in result.warnings],
        "warning_codes": [warning.code for warning in result.warnings],
        "errors": list(map(str, result.errors)),
        "purchases": list(map(_purchase, result.purchases)),
    }


def _purchase(each: Transaction) -> dict[str, object]:
    campaign = each.campaign or Campaign()
    return {
        "transaction_id": each.transaction_id,
        "source": each.source,
        "value": each.value,
        "currency": each.currency,
        "at": each.at,
        "order": each.order and each.order.name,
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
        groups = {source: [each for each in result.purchases if each.source is source] for source in Source}
        totals = [(source, f"{len(rows):,}", _worth(rows)) for source, rows in groups.items() if rows]
        print_table(("Source", "Purchases", "Revenue"), totals, right=("Purchases", "Revenue"))
        say()
    if result.recovered and most:
        _print_recovered(result, most)
        say()
    for note in _notes(result):
        say(note)


def _worth(purchases: Sequence[Transaction]) -> str:
    return revenue_text(revenue_of(purchases))


def _headline(result: Recovery) -> str:
    if not result.recovered:
        return "the sources show no purchase that the export lacks and that can be recovered."
    worth = f", worth {worth}" if (worth := _worth(result.recovered)) else ""
    return (
        f"{'would recover' if result.is_dry_run else 'recovered'} {counted(len(result.recovered), 'purchase')}{worth}."
    )


def _print_recovered(result: Recovery, most: int) -> None:
    rows = [
        (
            each.transaction_id or "(no ID)",
            short_time(each.at, result.zone),
            "" if each.value is None else money(each.value, each.currency),
            each.source,
            " / ".join(filter(None, (each.campaign.source, each.campaign.medium))) if each.campaign else "",
        )
        for each in result.recovered[:most]
    ]
    print_table(("Transaction", "Time", "Value", "From", "Source / medium"), rows, right=["Value"])
    if more := len(result.recovered) - len(rows):
        say(f"And {more:,} more: --format json lists them all.", "dim")


def _notes(result: Recovery) -> Iterator[str]:
    if result.left_out:
        counts = (f"{count:,} ({REASON_TEXTS[reason]})" for reason, count in result.left_out.items())
        yield f"Left out: {'; '.join(counts)}."
    if provisional := sum(each.is_provisional for each in result.purchases):
        yield f"Provisional: {counted(provisional, 'row')} from an intraday table. Run this again tomorrow."
    if result.events_table:
        verb = "Would add" if result.is_dry_run else "Added"
        yield f"{verb} {counted(result.new_events, 'other event')} to {result.events_table}"
    if result.is_dry_run:
        yield f"Nothing was written. The table would be {result.table}"
    elif result.view:
        yield f"Table: {result.table}\nView for dashboards: {result.view}"
    else:
        file = Path(result.table)
        file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        yield f"Table: {file}\nWith the export: `gapwatch sql run united_purchases -p {quote(result.name)}`"
