import gzip
import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gapwatch.config.orders import Orders
from gapwatch.core.errors import UsageError
from gapwatch.core.time import EPOCH, Window
from gapwatch.orders import csv_file
from gapwatch.orders.attributes import AttributeReader
from gapwatch.orders.order import Item
from gapwatch.orders.source import OrdersRequest
from tests.fakes.events import purchase
from tests.fakes.orders_csv import rows_of, write_orders

NOW = datetime(2027, 1, 1, tzinfo=UTC)
PATH = Path("orders.csv")
ORDERS = [
    rows_of(1001, "2026-09-01T10:00-04:00", "1205.00", {"ga_client_id": "5.16", "note": 'a "b"; c'}, lines=2),
    rows_of(1002, "2026-09-13T15:30-04:00", Billing_Name="Zoë Müller", Shipping_Country="DE", Refunded_Amount="9.50"),
]


def read(path=PATH):
    return csv_file.read(
        Orders(csv=path), OrdersRequest(Window(EPOCH, NOW), ZoneInfo("America/New_York"), NOW, AttributeReader())
    ).orders


def saved(change=str, encoding="utf-8", **dialect):
    text = write_orders(PATH, ORDERS, **dialect).read_text(encoding="utf-8")
    PATH.write_bytes(change(text).encode(encoding))
    return PATH


def replacing(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text)


def dates(spelling):
    return replacing(r"(\d{4})-(\d\d)-(\d\d) (\d\d):(\d\d):00 -0400", spelling)


def test_a_clean_file():
    first, second = read(saved())
    assert (first.id, first.name, first.number, first.client_id) == ("6100000001001", "#1001", "1001", "5.16")
    assert (first.created_at, first.amounts.total) == (datetime(2026, 9, 1, 14, tzinfo=UTC), Decimal("1205.00"))
    assert first.items == tuple(Item(f"MUG-{n}", "Mug, large", 1, Decimal(600), brand="Acme") for n in (1, 2))
    assert (second.country, second.other_country) == ("US", "DE")
    assert second.refunded == Decimal("9.50")


RESAVED = {
    "BOM": {"encoding": "utf-8-sig"},
    "Windows": {"encoding": "cp1252", "change": replacing("\n", "\r\n")},
    "Unicode text": {"encoding": "utf-16", "delimiter": "\t"},
    "old Mac": {"change": replacing("\n", "\r")},
    "decimal commas": {"delimiter": ";", "change": replacing(r"(?<=;)(\d+)\.(\d\d)\b", r"\1,\2")},
    "thousands": {"change": replacing("1205.00", '"$1,205.00"')},
    "text that looks like UTF-7": {"change": replacing("Zoë Müller", "+AOk- ~{x")},
    "no decimals": {"change": replacing(r"\.00\b", "")},
    "sep line and title": {"delimiter": ";", "change": lambda text: f"sep=;\nOrders, September;;\n\n{text}"},
    "blank rows and a sum": {"change": lambda text: text.replace("\n#", "\n,,,\n\n#") + "Total,,,,,,,,,,,1250.00\n"},
    "header case": {"change": replacing("Created at|Name,Email|,Total,", lambda found: found[0].upper())},
    "two files joined": {"change": lambda text: text * 2},
    "day first": {"change": dates(r"\3.\2.\1 \4:\5")},
    "month first": {"change": dates(r"\2/\3/26 \4:\5")},
    "formatted IDs": {"change": replacing(r"6100000001(00\d)", r'"6,100,000,001,\1.00"')},
    "IDs in full with an exponent": {"change": replacing(r"6(100000001\d+)", r"6.\1E+12")},
}


@pytest.mark.parametrize("how", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_reads_the_same(how):
    assert repr(read(saved())) == repr(read(saved(**how)))


def test_gzip():
    clean = read(saved())
    PATH.write_bytes(gzip.compress(PATH.read_bytes()))
    assert read() == clean


REFUSED = {
    "line 2: Created at '09/03/2026 15:30' is ambiguous.*day-first": lambda text: dates(r"\2/\3/\1 \4:\5")(
        text.replace("09-13", "09-03")
    ),
    "that hour came twice": replacing("2026-09-13 15:30:00 -0400", "2026-11-01 01:30"),
    "has no time of day": dates(r"\1-\2-\3"),
    "'2026-09-13 15:30 CST' is not a time": dates(r"\1-\2-\3 \4:\5 CST"),
    "line 3: Total '#VALUE!' is not a number": replacing("1205.00", "#VALUE!"),
    "line 3 has 80 cells": replacing(r"1205.00(.*\n.*)", r"1,205.00\1x"),
    "line 3: Name '#1001' has no row with a Total": replacing("1205.00", ""),
    "line 5 is cut short": lambda text: text[:-30],
    "line 3 is cut short": lambda text: text[: text.index("note:")],
    "no header row with the column Total": replacing(",Total,", ",Sum,"),
    "two columns named Total": replacing(",Taxes,", ",total,"),
    "Currency '\\$' is not a currency": replacing("USD", "$"),
    "a line of over 1 MB": lambda text: text + "x" * 2_000_000,
    "is too large": lambda text: text + "\n" * 4_000_000,
    "not a text file": lambda text: "PK\3\4" + "\0\1\2" * 99,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(message):
    with pytest.raises(UsageError, match=message):
        read(saved(REFUSED[message]))


def test_a_shifted_cell_does_not_put_an_email_address_in_the_error():
    with pytest.raises(UsageError) as refusal:
        read(saved(replacing("1205.00", "buyer@example.com")))
    assert "buyer" not in str(refusal.value)


@pytest.mark.parametrize("rounded", ["6.1E+12", "6,10000E+12", "6100000000000"])
def test_rounded_ids_match_by_name_or_say_why_not(shop, reconcile, rounded):
    times = [f"2026-09-01T0{count}:00Z" for count in range(3)]
    orders = [rows_of(1001 + count, at, Id=rounded) for count, at in enumerate(times)]
    by_name = [purchase(times[0], "#1001", 40.0), purchase(times[1], "6100000001002", 40.0)]
    found = reconcile(shop(orders, by_name)).json["orders"]
    assert [(order["id"], order["status"]) for order in found] == [(None, s) for s in ("tracked", "pending", "missing")]
    ran = reconcile(shop(orders, by_name[1:]), code=3)
    assert ran.json["missing"]["orders"] == 0
    assert "do not save the file from Excel" in ran.err


def test_a_bad_file_is_a_usage_error(shop, reconcile):
    assert "Cannot read" in reconcile(shop({"csv": "absent.csv"}), code=2).err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 1900), st.integers(0, 9), st.text('",;\n\0 -.:/09E+é', max_size=5)), max_size=4)
)
def test_a_damaged_file_is_read_or_refused(edits):
    def damage(text):
        for start, length, insert in edits:
            text = text[:start] + insert + text[start + length :]
        return text

    with suppress(UsageError):
        assert all(order.created_at.tzinfo and order.amounts.total.is_finite() for order in read(saved(damage)))


def test_an_accent_after_much_plain_text():
    plain = [rows_of(2000 + index, "2026-09-01T10:00Z", Notes="a" * 50_000) for index in range(30)]
    write_orders(PATH, [*plain, rows_of(1001, "2026-09-02T10:00Z", Name="Café-1001")])
    PATH.write_bytes(PATH.read_text(encoding="utf-8").encode("cp1252"))
    assert read()[-1].name == "Café-1001"
