"""Why GA4 does not match the shop: the bridge, the causes and the tag's faults, in each format."""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from gapwatch.core.text import local_time
from gapwatch.reconcile.bridge import BridgeLine
from gapwatch.reconcile.wording import LINES
from tests.fakes.browser import chromium
from tests.fakes.events import event, purchase
from tests.fakes.orders_csv import rows_of

MIDNIGHT = datetime.fromisoformat("2026-09-01T00:00Z")
NOW = "2026-09-20T12:00:00Z"
MARKUP = "=<img src=x onerror=alert(1)>"


def step(count):
    """The time of an order: there are 72 a day."""
    return MIDNIGHT + count * timedelta(minutes=20)


def sent(count, value=40.0, transaction_id="", late=0.01, **columns):
    transaction_id = 1000 + count if transaction_id == "" else transaction_id
    return purchase(step(count + late), transaction_id, value, user=f"{count}.1", **columns)


@pytest.fixture
def every_line(shop):
    """Orders of 45.00, for which the tag sends 40.00."""
    odd = {
        1: {"Source": "amazon"},
        3: {"Financial_Status": "voided"},
        5: {"Cancelled_at": "2026-09-01 09:00:00 +0000"},
        7: {"attributes": {"analytics_consent": "denied"}},
        9: {"Refunded_Amount": "12.50"},
    } | {count: {"Payment_Method": MARKUP} for count in range(46, 70, 3)}
    orders = [rows_of(1000 + count, step(count), **odd.get(count, {})) for count in range(-72, 72)]
    lost = {1, 3, 7, 11, *range(24, 36), *range(46, 70, 3)}
    events = [sent(count) for count in range(-72, 72) if count not in lost | {13, 15, 71}]
    events += [sent(13, 33.33), sent(15, 400.0, currency="SEK"), sent(71, late=1.2), sent(17, late=3)]
    events += [sent(19, 999.0, "no-such-order"), event(step(20), "refund", params={"value": 12.5, "currency": "USD"})]
    return shop(orders, events)


def test_the_bridge_adds_up_to_the_cent_in_each_currency(every_line, reconcile):
    document = reconcile(every_line).json
    dollars = document["bridge"]["USD"]
    assert dollars["lines"] == {
        "no_tag_could_see": "-45.00",
        "unpaid": "-45.00",
        "cancelled": "-45.00",
        "declined_consent": "-45.00",
        "everyday_blocking": "-45.00",
        "outages": "-540.00",
        "named_cause": "-360.00",
        "tax_and_shipping": "-220.00",
        "different_values": "-11.67",
        "other_currency": "-45.00",
        "other_period": "-45.00",
        "duplicates": "40.00",
        "cancelled_in_ga4": "40.00",
        "no_order": "999.00",
    }
    assert (dollars["shop"], dollars["ga4"]) == ("3240.00", "2872.33")
    assert dollars["refunds"] == {"shop": "12.50", "ga4": "12.50"}
    assert document["bridge"]["SEK"]["lines"] == {"other_currency": "400.00"}
    assert document["causes"] == [{"dimension": "payment_method", "value": MARKUP, "orders": 8, "missing": 8}]
    assert [outage["from"] for outage in document["outages"]] == [step(24).isoformat()]

    rows = list(csv.DictReader(reconcile(every_line, form="csv").out.splitlines()))
    assert Counter(row["kind"] for row in rows) == {"order": 72, "purchase": 4}
    rows = [row for row in rows if row["currency"] == "USD"]
    for line, amount in dollars["lines"].items():
        assert sum(Decimal(row["difference"]) for row in rows if row["line"] == line) == Decimal(amount)
    assert sum(Decimal(row["ga4_value"] or 0) for row in rows) == Decimal(dollars["ga4"])

    shown = reconcile(every_line, form="table").out
    assert [line for line in dollars["lines"] if LINES[line].label not in shown] == []
    assert "2,872.33" in shown


def test_every_line_is_worded_and_documented(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "reconcile.md").read_text()
    assert [line for line in BridgeLine if line not in LINES or f"`{line}`" not in manual] == []


def test_the_page_shows_the_bridge_and_the_days_and_fits_a_phone(every_line, gapwatch, configure, tmp_path):
    configure(properties=[every_line])
    gapwatch("reconcile", "--from", "2026-08-31", "--to", "2026-09-02", "--html", "page.html", at=NOW, code=0)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto((tmp_path / "page.html").as_uri())
        text = page.inner_text("body")
        assert [part for part in ("6,480.00", "5,752.33", "Outages", MARKUP) if part not in text] == []
        assert (page.locator("img, script").count(), page.locator("svg").count() > 0) == (0, True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("broken", "code", "words"),
    [
        ({"transaction_id": None}, "ids_missing", "sends no transaction IDs"),
        ({"transaction_id": "0"}, "ids_missing", "sends no transaction IDs"),
        ({"value": 4000.0}, "values_100_times_too_high", "as if in cents"),
        ({"value": None}, "values_missing", "sends no values"),
    ],
)
def test_a_fault_in_the_tag_is_said_first_and_loses_no_order(shop, reconcile, broken, code, words):
    counts = range(-72, 36, 6)
    orders = [rows_of(1000 + count, step(count)) for count in counts]
    entry = shop(orders, [sent(count, **(broken if count >= 0 else {})) for count in counts])
    document = reconcile(entry).json
    assert (document["warning_codes"], document["missing"]["orders"]) == ([code], 0)
    assert words in " ".join(reconcile(entry, form="table").out.split("\n\n")[0].split()).partition("missing from")[0]


def test_a_fault_in_the_tag_that_has_ended_is_in_the_past_tense(shop, reconcile):
    counts = range(-72, 66, 6)
    purchases = [sent(count, **({"value": None} if 0 <= count < 36 else {})) for count in counts]
    (warning,) = reconcile(shop([rows_of(1000 + count, step(count)) for count in counts], purchases)).json["warnings"]
    assert warning.startswith(f"From {local_time(step(0), UTC)} to {local_time(step(30), UTC)}, the tag sent no values")
