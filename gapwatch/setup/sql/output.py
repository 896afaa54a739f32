"""What the `sql` commands print."""

from datetime import datetime

from gapwatch.core import output
from gapwatch.core.text import counted, size
from gapwatch.setup.sql.run import PricedQuery, QueryResult
from gapwatch.warehouse.pricing import USD_PER_TIB, cost_usd
from gapwatch.warehouse.protocol import Usage


def _dollars(usage: Usage) -> str:
    return f"{cost_usd(usage.bytes_billed):.6f}"


def cost_document(usage: Usage) -> dict[str, object]:
    return {"bytes_processed": usage.bytes_processed, "bytes_billed": usage.bytes_billed, "cost_usd": _dollars(usage)}


def print_prices(priced: list[PricedQuery]) -> None:
    def figures(usage: Usage) -> list[str]:
        shown = [size(usage.bytes_processed), size(usage.bytes_billed), f"${_dollars(usage)}"]
        return shown if usage.bytes_billed else ["-"] * len(shown)

    numbers = ["Reads", "Billed", "Cost"]
    rows = ([p.entry, p.query or "(all)", p.validity, *figures(p.usage)] for p in priced)
    output.print_table(["Property", "Query", "Status", *numbers], rows, right=numbers)
    output.say()
    for each in priced:
        if each.error:
            output.say(f"{each.entry}{f', {each.query}' if each.query else ''}: {each.error}")
    output.say(f"Costs are for one run, at ${USD_PER_TIB} a TiB before the free tier. Local files cost nothing.")


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "-" if value is None else str(value)


def print_rows(result: QueryResult) -> None:
    if rows := result.rows:
        numbers = [column for column in rows[0] if any(type(row[column]) in (int, float) for row in rows)]
        output.print_table(list(rows[0]), (list(map(_shown, row.values())) for row in rows), right=numbers)
    billed = f"; billed {size(result.usage.bytes_billed)}, ${_dollars(result.usage)}" * bool(result.usage.bytes_billed)
    output.say(f"{counted(len(rows), 'row')}{billed}. Times are in {result.zone}.", "dim")
