"""The orders CSV that Shopify's admin exports: a row for each line item, and the order's own cells on its first."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, tzinfo
from decimal import Decimal
from functools import cache
from pathlib import Path

from gapwatch.core.files.spreadsheet import Layout, Sheet, is_in_repeated_hour, read_sheet
from gapwatch.orders.order import Amounts, Item, Order, Refund, amount_of
from gapwatch.orders.source import FetchedOrders, OrdersRequest, countries, from_first_to_last, is_renewal, number_in

# Without these the file still reads, but to another result.
TELLING = ("Source", "Cancelled at")
OTHERS = (
    *("Id", "Subtotal", "Taxes", "Shipping", "Note Attributes", "Tags", "Payment Method"),
    *("Billing Country", "Shipping Country"),
)
DETAILS = ("Lineitem quantity", "Lineitem name", "Lineitem price", "Lineitem sku", "Vendor", "Refunded Amount")
SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?E\+?(\d{1,2})", re.IGNORECASE)
FORMATTED = re.compile(r"(\d{1,3}(?:[,.\s'’]\d{3})+|\d+)(?:[.,]00?)?")
EXPORT_AGAIN = "Export the orders again, and do not save the file from a spreadsheet."

logger = logging.getLogger("gapwatch")


def read(path: Path, request: OrdersRequest) -> FetchedOrders:
    request.progress("Reading orders", 0, None)
    layout = Layout(
        "the Shopify admin's orders export",
        required=("Created at", "Name", "Currency", "Total"),
        optional=TELLING + OTHERS + (DETAILS if request.with_details else ()),
        max_megabytes=500,
        max_lines=4_000_000,
    )
    sheet = read_sheet(path, layout)
    if lacking := [name for name in TELLING if name not in sheet.columns]:
        logger.warning(
            "%s has no %s column, so some orders that should be excluded are not.", path, " or ".join(lacking)
        )
    rows = _rows_by_order(sheet)
    created, cancelled = _times(sheet, rows, request.zone)
    span = request.span
    wanted = {first: rows[first] for first in sorted(rows, key=created.__getitem__) if created[first] in span}
    orders = list(_orders(sheet, wanted, created, cancelled, request))
    return FetchedOrders(orders, from_first_to_last(list(created.values()), span))


def _rows_by_order(sheet: Sheet) -> dict[int, list[int]]:
    """The rows of each order, by the one that holds its total. An order that is there twice is read once."""
    rows: dict[int, list[int]] = {}
    current: dict[str, list[int]] = {}
    early: dict[str, list[int]] = defaultdict(list)
    seen = set()
    for row, (name, total, *rest) in enumerate(
        zip(*map(sheet.texts, ("Name", "Total", "Id", "Created at")), strict=True)
    ):
        if not name:
            raise sheet.refusal(row, "Name", "is empty", EXPORT_AGAIN)
        if not total:
            (current if name in current else early)[name].append(row)
            continue
        current[name] = [row, *early.pop(name, ())]
        if (identity := (name, *rest)) not in seen:
            seen.add(identity)
            rows[row] = current[name]
    for orphans in early.values():
        raise sheet.refusal(orphans[0], "Name", "has no row with a Total", EXPORT_AGAIN)
    return rows


def _times(sheet: Sheet, rows: Iterable[int], zone: tzinfo) -> tuple[dict[int, datetime], dict[int, datetime]]:
    created, cancelled = sheet.times("Created at", "Cancelled at")
    firsts = list(rows)
    naive = {row: moment for row in firsts if (moment := created[row]) and not moment.tzinfo}
    for row in firsts:
        if not created[row]:
            raise sheet.refusal(row, "Created at", "is empty", EXPORT_AGAIN)
    for row, moment in naive.items():
        if is_in_repeated_hour(moment, zone):
            raise sheet.refusal(row, "Created at", "has lost its offset, and that hour came twice", EXPORT_AGAIN)
    if naive and all(moment.time() == time() for moment in naive.values()):
        raise sheet.refusal(next(iter(naive)), "Created at", "has no time of day", EXPORT_AGAIN)
    if naive:
        logger.warning("The times in %s have no offset, so they are read in %s.", sheet.path, zone)

    def in_utc(times: list[datetime | None]) -> dict[int, datetime]:
        written = ((row, moment) for row in firsts if (moment := times[row]))
        return {row: (at if at.tzinfo else at.replace(tzinfo=zone)).astimezone(UTC) for row, at in written}

    return in_utc(created), in_utc(cancelled)


def _id(cell: str) -> str | None:
    """The order ID in a cell, or None when digits have been lost, as in 6.79848E+12."""
    text = cell.strip("'=\"")
    if found := SCIENTIFIC.fullmatch(text):
        digits = found[1] + (found[2] or "")
        return digits if len(digits) == int(found[3]) + 1 else None
    found = FORMATTED.fullmatch(text)
    return re.sub(r"\D", "", found[1]) if found else text or None


def _ids(sheet: Sheet, rows: Iterable[int]) -> dict[int, str | None]:
    cells = sheet.texts("Id")
    ids = {row: cells[row] if cells[row].isdigit() else _id(cells[row]) for row in rows}
    # Saved once more, a rounded ID becomes 6798480000000, which only its twins give away.
    uses = Counter(ids.values())
    return {row: text if uses[text] == 1 else None for row, text in ids.items()}


def _attributes(cell: str) -> Iterator[tuple[str, str]]:
    for line in cell.splitlines():
        name, _, value = line.partition(": " if ": " in line else ":")
        yield name, value


def _money(sheet: Sheet, name: str) -> list[Decimal | None]:
    return list(map(cache(amount_of), sheet.numbers(name)))


def _items(sheet: Sheet) -> list[Item | None]:
    """The line item of each row. The export's prices are before discounts."""
    texts = map(sheet.texts, ("Lineitem sku", "Lineitem name", "Vendor"))
    numbers = (sheet.numbers("Lineitem quantity", whole=True), _money(sheet, "Lineitem price"))
    return [
        Item(sku or None, name or None, int(quantity or 1), price, brand=vendor or None) if sku or name else None
        for sku, name, vendor, quantity, price in zip(*texts, *numbers, strict=True)
    ]


def _orders(
    sheet: Sheet,
    rows: dict[int, list[int]],
    created: dict[int, datetime],
    cancelled: dict[int, datetime],
    request: OrdersRequest,
) -> Iterator[Order]:
    ids = _ids(sheet, created)
    totals, subtotals, taxes, shipping, refunded = (
        _money(sheet, name) for name in ("Total", "Subtotal", "Taxes", "Shipping", "Refunded Amount")
    )
    names, currencies, sources, tags, methods, notes, billed_in, shipped_to = map(
        sheet.texts,
        (
            *("Name", "Currency", "Source", "Tags", "Payment Method", "Note Attributes"),
            *("Billing Country", "Shipping Country"),
        ),
    )
    items = _items(sheet) if request.with_details else None
    known_countries = cache(countries)
    for row, lines in rows.items():
        if not (len(currencies[row]) == 3 and currencies[row].isalpha()):
            raise sheet.refusal(row, "Currency", "is not a currency's code", EXPORT_AGAIN)
        name, channel = names[row].removeprefix("'"), sources[row].lower() or None
        visitor = request.attributes.read(_attributes(notes[row]))
        country, other_country = known_countries((billed_in[row], shipped_to[row]))
        total, refund = totals[row], refunded[row]
        assert total is not None
        yield Order(
            id=ids[row],
            name=name,
            created_at=created[row],
            amounts=Amounts(currencies[row].upper(), total, subtotals[row], taxes[row], shipping[row]),
            number=number_in(name),
            cancelled_at=cancelled.get(row),
            # The export has no test flag, but it names Shopify's test gateway.
            is_test="bogus" in methods[row].lower(),
            channel=channel,
            is_renewal=is_renewal(channel, tags[row]),
            country=country,
            other_country=other_country,
            client_id=visitor.client_id,
            session_id=visitor.session_id,
            consent=visitor.consent,
            campaign=visitor.campaign,
            items=tuple(item for line in lines if (item := items[line])) if items else (),
            # The export has only the sum of an order's refunds, and no date.
            refunds=(Refund("total", None, refund),) if refund else (),
        )
