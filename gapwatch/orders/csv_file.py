"""Orders in a CSV file. An order may have a row for each line item, with its own cells on the first."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from pathlib import Path

from gapwatch.config.orders import Orders
from gapwatch.core.errors import UsageError
from gapwatch.core.files.spreadsheet import MissingColumnError, Sheet, is_in_repeated_hour, read_sheet
from gapwatch.core.text import length
from gapwatch.core.time import parse_zone
from gapwatch.orders.attributes import Visitor
from gapwatch.orders.csv_formats import CsvFormat, formats_for
from gapwatch.orders.csv_guesses import currency_in, currency_of, zone_shift
from gapwatch.orders.order import Amounts, Item, Order, Purchase, amount_of
from gapwatch.orders.source import (
    FetchedOrders,
    OrdersRequest,
    countries,
    from_first_to_last,
    is_renewal,
    is_test,
    number_in,
    payment_of,
)

# Without these Shopify's file still reads, but to another result.
TELLING = ("Source", "Cancelled at")
SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?E\+?(\d{1,2})", re.IGNORECASE)
FORMATTED = re.compile(r"(\d{1,3}(?:[,.\s'’]\d{3})+|\d+)(?:[.,]00?)?")
EXPORT_AGAIN = "Export the orders again, and do not save the file from a spreadsheet."
NAME_THE_COLUMNS = (
    "Give Shopify's, WooCommerce's, Magento's or Stripe's own export, "
    "or name the file's headings under orders.columns: at least name, created_at and total."
)


def read(settings: Orders, request: OrdersRequest) -> FetchedOrders:
    assert settings.csv
    request.progress("Reading orders", 0, None)
    return OrdersFile(*_open(settings.csv, settings, request), settings, request).read()


def _open(path: Path, settings: Orders, request: OrdersRequest) -> tuple[Sheet, CsvFormat]:
    formats = {each.layout(with_items=request.with_details): each for each in formats_for(settings.columns.mapping)}
    try:
        sheet = read_sheet(path, *formats)
    except MissingColumnError as error:
        raise UsageError(error.cause, NAME_THE_COLUMNS) from None
    found = formats[sheet.layout]
    if found.is_shopify and (lacking := [name for name in TELLING if name not in sheet.columns]):
        request.warn("%s has no %s column, so some orders that should be excluded are not.", path, " or ".join(lacking))
    return found.tidy(sheet), found


class OrdersFile:
    """Makes orders of a file's cells. An order is known by the row that holds its total."""

    def __init__(self, sheet: Sheet, csv_format: CsvFormat, settings: Orders, request: OrdersRequest) -> None:
        self._sheet, self._format = sheet, csv_format
        self._settings, self._request = settings, request
        self._name_heading = self._heading("name") or "name"
        names = self._texts("name")
        if not (csv_format.is_shopify and all(names)):
            # A bare number is one that a spreadsheet may have written as 1001.0.
            pairs = zip(names, self._texts("id"), strict=True)
            sheet.columns[self._name_heading] = [_id(name) or name or order_id for name, order_id in pairs]

    @property
    def _names(self) -> list[str]:
        return self._sheet.texts(self._name_heading)

    def read(self) -> FetchedOrders:
        rows, items = self._order_rows(), self._items()
        lines = [tuple(items.get(row, ())) for row in rows]
        # From here on, each row is an order.
        self._sheet.keep(rows)
        del rows, items
        created, cancelled = self._times()
        orders = sorted(self._orders(created, cancelled, lines), key=lambda order: order.created_at)
        return FetchedOrders(orders, from_first_to_last(created, self._request.span))

    def _heading(self, fact: str) -> str:
        names = self._format.headings.get(fact, ())
        return next((name for name in names if name in self._sheet.columns), "")

    def _texts(self, fact: str) -> list[str]:
        return self._sheet.texts(self._heading(fact))

    def _money(self, fact: str) -> list[Decimal | None]:
        return list(map(cache(amount_of), self._sheet.numbers(self._heading(fact))))

    def _let_go(self, *facts: str) -> None:
        """Free the text of columns that have been read, unless another fact is in the same column."""
        uses = Counter(map(self._heading, self._format.headings))
        for heading in map(self._heading, facts):
            if uses[heading] == 1:
                self._sheet.columns.pop(heading, None)

    def _refusal(self, row: int, fact: str, problem: str, fix: str = EXPORT_AGAIN) -> UsageError:
        return self._sheet.refusal(row, self._heading(fact) or self._heading("id"), problem, fix)

    def _order_rows(self) -> list[int]:
        """The row of each order. An order that is there twice is read once."""
        ids, times, totals = map(self._texts, ("id", "created_at", "total"))
        rows = []
        first: dict[str, int] = {}
        namesakes: dict[tuple[str, str, str], int] = {}
        for row, name in enumerate(self._names):
            if not name:
                raise self._refusal(row, "name", "is empty")
            if not totals[row]:
                continue
            twin = first.setdefault(name, row)
            if (ids[twin], times[twin]) != (ids[row], times[row]):
                twin = namesakes.setdefault((name, ids[row], times[row]), row)
            if twin == row:
                rows.append(row)
            elif totals[twin] != totals[row] and not self._format.is_shopify:
                fix = "Give a file with each order's whole total, not that of each of its lines."
                raise self._refusal(row, "total", "differs from that on an earlier row of the same order", fix)
        for row, name in enumerate(self._names):
            if name not in first:
                raise self._refusal(row, "name", f"has no row with a {self._heading('total')}")
        return rows

    def _times(self) -> tuple[list[datetime], list[datetime | None]]:
        """When the orders were placed and cancelled, in UTC."""
        created, cancelled = self._sheet.times(self._heading("created_at"), self._heading("cancelled_at"))
        if None in created:
            raise self._refusal(created.index(None), "created_at", "is empty")
        naive = {row: moment for row, moment in enumerate(created) if moment and not moment.tzinfo}
        zone, shift = self._zone_of(naive) if naive else (UTC, timedelta())
        self._let_go("created_at", "cancelled_at")

        def in_utc(at: datetime) -> datetime:
            return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=zone).astimezone(UTC) + shift

        return [in_utc(at) for at in created if at], [at and in_utc(at) for at in cancelled]

    def _zone_of(self, naive: dict[int, datetime]) -> tuple[tzinfo, timedelta]:
        """The zone of the times that have no offset, and how far from it GA4's purchases show them to be."""
        if all(moment.time() == time() for moment in naive.values()):
            raise self._refusal(next(iter(naive)), "created_at", "has no time of day")
        named = parse_zone(self._settings.timezone) if self._settings.timezone else self._format.zone
        zone, path = named or self._request.zone, self._sheet.path
        # Only Shopify writes an offset, so only its file can be had again with one.
        for row, moment in naive.items() if self._format.is_shopify else ():
            if is_in_repeated_hour(moment, zone):
                raise self._refusal(row, "created_at", "has lost its offset, and that hour came twice")
        if named:
            return zone, timedelta()
        names = self._names
        placed = ((names[row], moment.replace(tzinfo=zone)) for row, moment in naive.items())
        if shift := zone_shift(placed, self._request.purchases):
            text = "GA4's purchases show the times in %s to be %s %s %s, so they are moved. Set orders.timezone."
            self._request.warn(text, path, length(abs(shift)), "behind" if shift > timedelta() else "ahead of", zone)
        elif self._format.is_shopify:
            self._request.warn("The times in %s have no offset, so they are read in %s.", path, zone)
        return zone, shift

    def _ids(self) -> list[str | None]:
        """Each row's order ID: "" where it has none, and None where a spreadsheet has rounded it."""
        ids = [cell if not cell or cell.isdigit() else _id(cell) for cell in self._texts("id")]
        # Saved once more, a rounded ID becomes 6798480000000, which only its twins give away.
        uses = Counter(text for text in ids if text and text.endswith("000"))
        return [None if text and uses[text] > 1 else text for text in ids]

    def _currencies(self, amounts: Sequence[list[Decimal | None]]) -> list[str]:
        """Each row's currency: from its column, its price's symbol, the config, or GA4's purchases."""
        if self._heading("currency"):
            cells = self._texts("currency")
            for cell in dict.fromkeys(cells):
                if not (len(cell) == 3 and cell.isascii() and cell.isalpha()):
                    raise self._refusal(cells.index(cell), "currency", "is not a currency's code")
            return list(map(cache(str.upper), cells))
        named = list(map(currency_in, self._texts("priced" if self._heading("priced") else "total")))
        values = (amount for column in amounts for amount in column)
        usual = self._settings.currency or currency_of(values, self._request.purchases) or self._request.currency
        if not usual and not all(named):
            raise UsageError(
                f"{self._sheet.path} names no currency, and no purchase in GA4 around these days shows it.",
                "Set orders.currency, such as EUR.",
            )
        return [currency or usual or "" for currency in named]

    def _items(self) -> dict[int, list[Item]]:
        """The line items of each order. Shopify's prices are before discounts."""
        if not (self._request.with_details and (self._heading("item_sku") or self._heading("item_name"))):
            return {}
        quantities = self._sheet.numbers(self._heading("item_quantity"), whole=True)
        prices = self._money("item_price")
        cells = zip(self._names, *map(self._texts, ("total", "item_sku", "item_name", "item_brand")), strict=True)
        items: dict[int, list[Item]] = {}
        current: dict[str, list[Item]] = {}
        early: dict[str, list[Item]] = defaultdict(list)
        for row, (order, total, sku, name, brand) in enumerate(cells):
            if total:
                items[row] = current[order] = early.pop(order, [])
            if sku or name:
                item = Item(sku or None, name or None, int(quantities[row] or 1), prices[row], brand=brand or None)
                (current if order in current else early)[order].append(item)
        return items

    def _visitors(self) -> Callable[[int], Visitor]:
        """A function that reads a row's visitor, once: the long text of its attributes is let go."""
        reader, notes = self._request.attributes, self._texts("attributes")
        columns = [(name, self._texts(fact)) for fact, name in reader.column_names.items() if self._heading(fact)]

        def visitor_of(row: int) -> Visitor:
            note, notes[row] = notes[row], ""
            return reader.read([*((name, cells[row]) for name, cells in columns), *_attributes(note)])

        return visitor_of

    def _orders(
        self, created: list[datetime], cancelled: list[datetime | None], items: list[tuple[Item, ...]]
    ) -> Iterator[Order]:
        names, ids = self._names, self._ids()
        totals, subtotals = self._money("total"), self._money("subtotal")
        currencies = self._currencies((totals, subtotals))
        self._let_go("total", "subtotal", "currency", "id")
        taxes, shipping, refunded = map(self._money, ("tax", "shipping", "refunded"))
        self._let_go("tax", "shipping", "refunded")
        numbers, confirmations, tokens, tests = map(
            self._texts, ("number", "confirmation_number", "checkout_token", "test")
        )
        channels, tags, statuses, methods, billed_in, shipped_to = map(
            self._texts, ("channel", "tags", "status", "payment_method", "country", "other_country")
        )
        # Most orders have these in common with many others, and a million then share the objects.
        known_countries, amounts_of, in_lower_case = cache(countries), cache(Amounts), cache(str.lower)
        visitor_of, span = self._visitors(), self._request.span
        shared = _texts_of(self._request.purchases)
        for row in (row for row, at in enumerate(created) if at in span):
            visitor = visitor_of(row)
            name, channel = names[row].removeprefix("'"), in_lower_case(channels[row]) or None
            country, other_country = known_countries((billed_in[row], shipped_to[row]))
            yield Order(
                id=ids[row] or None,
                is_id_lost=ids[row] is None,
                name=name,
                created_at=created[row],
                amounts=amounts_of(currencies[row], totals[row], subtotals[row], taxes[row], shipping[row]),
                number=shared(numbers[row] or (number_in(name) if self._format.has_numbers else None)),
                confirmation_number=confirmations[row] or None,
                checkout_token=tokens[row] or None,
                is_shopify=self._format.is_shopify,
                cancelled_at=cancelled[row],
                payment=payment_of(statuses[row]),
                payment_method=methods[row] or None,
                refunded=refunded[row] or None,
                # Shopify's export has no test flag, but it names the test gateway.
                is_test=is_test(tests[row]) or "bogus" in in_lower_case(methods[row]),
                channel=channel,
                is_renewal=is_renewal(channel, tags[row]),
                country=country,
                other_country=other_country,
                client_id=shared(visitor.client_id),
                session_id=visitor.session_id,
                consent=visitor.consent,
                campaign=visitor.campaign,
                items=items[row],
            )


def _texts_of(purchases: Sequence[Purchase]) -> Callable[[str | None], str | None]:
    """A function that swaps an ID for the equal one that a purchase holds, so that it is in memory once."""
    held = {text: text for each in purchases for text in (each.client_id, *each.transaction_ids)}
    return lambda text: held.get(text, text)


def _id(cell: str) -> str | None:
    """The order ID in a cell, or None when digits have been lost, as in 6.79848E+12."""
    text = cell.strip("'=\"")
    if found := SCIENTIFIC.fullmatch(text):
        digits = found[1] + (found[2] or "")
        return digits if len(digits) == int(found[3]) + 1 else None
    found = FORMATTED.fullmatch(text)
    return re.sub(r"\D", "", found[1]) if found else text


def _attributes(cell: str) -> Iterator[tuple[str, str]]:
    for line in cell.splitlines():
        name, _, value = line.partition(": " if ": " in line else ":")
        yield name, value
