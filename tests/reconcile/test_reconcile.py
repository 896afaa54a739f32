import csv
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from gapwatch.config.load import load
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.records import record
from gapwatch.orders.matching.status import REASON_TEXTS, OrderReason
from gapwatch.state.store import open_store
from tests.fakes.events import event, purchase
from tests.fakes.incidents import incident
from tests.fakes.orders_csv import rows_of
from tests.fakes.sgtm import hit, request_entry, write_log

MIDNIGHT = datetime.fromisoformat("2026-09-01T00:00Z")


def hour(count):
    return MIDNIGHT + timedelta(hours=count)


def hourly(hours):
    return [rows_of(1000 + count, hour(count)) for count in hours]


def tracked(hours, spell=lambda count: 1000 + count, value=40.0):
    return [purchase(hour(count + 0.01), spell(count), value) for count in hours]


def alien(hours):
    """Purchases with neither an order's ID nor its value."""
    return tracked(hours, "token{}".format, value=17.0)


def statuses(ran):
    return [order["status"] for order in ran.json["orders"]]


def test_the_document(shop, reconcile):
    orders = [
        rows_of(1001, "2026-09-01T10:00-04:00"),
        rows_of(1002, "2026-09-01T10:12-04:00", attributes={"ga_client_id": "5.16", "ga_session_id": "1788271000"}),
    ]
    document = reconcile(shop(orders, [purchase("2026-09-01T14:00:09Z", "#1001", 40.0)])).json
    assert (document["final"], document["missing"]) == (True, {"orders": 1, "revenue": {"USD": "45.00"}})
    assert (document["id_format"], document["value_basis"]["part"]) == ("name", "subtotal")
    assert document["missing_with_client_id"] == 1
    assert document["orders"][1] == {
        "name": "#1002",
        "id": "6100000001002",
        "status": "missing",
        "reason": None,
        "reason_code": None,
        "created_at": "2026-09-01T14:12:00+00:00",
        "total": "45.00",
        "currency": "USD",
        "client_id": "5.16",
        "session_id": "1788271000",
    }


def test_a_reason_has_its_words_and_its_code(shop, reconcile):
    entry = shop([*hourly([1]), rows_of(1002, hour(2), Source="pos")], tracked([1]))
    order = reconcile(entry).json["orders"][1]
    assert (order["reason"], order["reason_code"]) == ("point of sale", "point_of_sale")
    assert ",excluded,point of sale," in reconcile(entry, form="csv").out
    assert "point of sale" in reconcile(entry, form="table").out


def test_every_reason_is_worded_and_documented():
    manual = (Path(__file__).parents[2] / "docs" / "reconcile.md").read_text()
    assert [reason for reason in OrderReason if reason not in REASON_TEXTS or f"`{reason}`" not in manual] == []


def test_the_id_may_be_in_any_of_its_places_and_repeats_count_once(shop, reconcile):
    events = [
        event(hour(1), "purchase", ecommerce={"transaction_id": "1001"}),
        event(hour(2), "purchase", params={"transaction_id": "1002"}),
        event(hour(3), "purchase", params={"transaction_id": 1003}, ecommerce={"transaction_id": "(not set)"}),
        event(hour(4), "purchase", params={"transaction_id": 6100000001004.0}),
        event(hour(5), "purchase", params={"transaction_id": "1005"}, ecommerce={"transaction_id": "other"}),
        *tracked([6, 6, 6]),
    ]
    ran = reconcile(shop(hourly(range(1, 8)), events))
    assert statuses(ran) == ["tracked"] * 6 + ["missing"]
    assert ran.json["currencies"][0]["tracked"] == {"orders": 6, "revenue": "270.00"}


@pytest.mark.parametrize("no_id", [None, "", "(not set)"])
def test_purchases_with_no_id(shop, reconcile, no_id):
    orders = [rows_of(1001, hour(1), attributes={"ga_client_id": "7.7"}), *hourly([3, 5])]
    events = [purchase(hour(1), no_id, 40.0, user="7.7"), purchase(hour(3.4), no_id, None)]
    assert statuses(reconcile(shop(orders, events))) == ["tracked", "pending", "missing"]


def test_a_purchase_in_the_next_days_table(shop, reconcile):
    entry = shop([rows_of(1001, "2026-09-01T23:59:50Z")], [purchase("2026-09-02T00:00:10Z", "1001")])
    assert statuses(reconcile(entry)) == ["tracked"]


def test_the_window_is_in_the_propertys_zone_and_excludes_its_end(shop, reconcile):
    ran = reconcile(shop(hourly([3, 4, 27, 28]), timezone="America/New_York"))
    assert [order["name"] for order in ran.json["orders"]] == ["#1004", "#1027"]


def test_exclusions_and_reasons(shop, reconcile):
    kinds = [
        {"Source": "pos"},
        {"Source": "shopify_draft_order"},
        {"Payment_Method": "(for testing) Bogus Gateway"},
        {"Cancelled_at": "2026-09-01 09:00:00 +0000"},
        {"Source": "subscription_contract_checkout_one"},
        {"attributes": {"analytics_consent": "denied", "ga_client_id": "1.2"}},
    ]
    orders = reconcile(shop([rows_of(1000 + n, hour(n), **kind) for n, kind in enumerate(kinds)], tracked([3])))
    assert [(order["status"], order["reason"], order["client_id"]) for order in orders.json["orders"]] == [
        ("excluded", "point of sale", None),
        ("excluded", "draft order", None),
        ("excluded", "test order", None),
        ("excluded", "cancelled", None),
        ("excluded", "subscription renewal", None),
        ("missing", "the buyer declined analytics", None),
    ]


def test_currencies_are_never_added(shop, reconcile):
    entry = shop([*hourly([1, 2]), rows_of(1003, hour(3), "30.50", Currency="EUR")])
    assert reconcile(entry).json["missing"] == {"orders": 3, "revenue": {"EUR": "30.50", "USD": "90.00"}}
    assert "worth 30.50 EUR and 90.00 USD" in reconcile(entry, form="table").out


def test_a_total_outage_stands_apart_from_the_usual_loss(shop, reconcile):
    before = range(-40, 0)
    entry = shop(hourly(range(-40, 24)), tracked(count for count in before if count % 10))
    document = reconcile(entry).json
    assert (document["missing"]["orders"], document["usual_tracking_rate"]) == (24, 0.9)
    assert (document["id_format"], document["tracking_rate"]) == ("number", 0)
    assert "about 22 orders more than everyday" in reconcile(entry, form="table").out


def test_a_long_outage_learns_from_further_away_and_is_not_taken_as_usual(shop, reconcile):
    entry = shop(hourly(range(-24 * 9, 24, 2)), tracked(range(-24 * 9, -24 * 7, 2)), intraday=["20260902"])
    document = reconcile(entry).json
    assert (document["id_format"], document["usual_tracking_rate"]) == ("number", 1)


def test_ids_that_cannot_be_matched_are_never_reported_as_missing(shop, reconcile):
    ran = reconcile(shop(hourly(range(6)), tracked([0]) + alien(range(1, 5))), code=3)
    assert statuses(ran) == ["tracked"] + ["pending"] * 5
    assert (ran.json["missing"]["orders"], ran.json["final"]) == (0, False)
    assert "IDs cannot be matched: no order matches 4 of GA4's 5 purchases, such as 'token1'" in ran.err


def test_the_days_around_do_not_hide_an_unknown_format(shop, reconcile):
    entry = shop(hourly(range(-48, 6)), tracked(range(-48, 0)) + alien(range(6)))
    assert set(statuses(reconcile(entry, start="2026-08-30", code=3))) == {"tracked", "pending"}


def test_strays_in_an_outage_are_no_new_format(shop, reconcile):
    ran = reconcile(shop(hourly(range(-24, 20)), tracked(range(-24, 0)) + alien(range(3))))
    assert (ran.json["missing"]["orders"], ran.json["unmatched_purchases"]) == (20, 3)


def test_purchases_outside_the_files_orders_do_not_count_against_it(shop, reconcile):
    ran = reconcile(shop(hourly([10, 11, 12]), tracked([*range(11), *range(13, 24)])))
    assert statuses(ran) == ["tracked", "missing", "missing"]


def test_orders_that_do_not_cover_the_window(shop, reconcile):
    ran = reconcile(shop(hourly([24 * 10]), tracked([1])), code=3)
    assert ran.json["missing"] is None
    assert "do not cover" in ran.err
    assert "cover only Tue 1 Sep 01:00 UTC to" in reconcile(shop(hourly([1, 2])), end="2026-09-09").err


def test_the_day_so_far_is_not_final_and_its_last_orders_are_pending(shop, reconcile):
    entry = shop([*hourly([1, 13]), rows_of(1020, hour(14.9))], tracked([1]), days=[1], intraday=["20260901"])
    ran = reconcile(entry, at=hour(15))
    assert (statuses(ran), ran.json["final"]) == (["tracked", "missing", "pending"], False)


@pytest.mark.parametrize(
    ("days", "intraday", "now", "status", "final"),
    [
        pytest.param([1], [], 40, "pending", False, id="daily only, and the table has not come"),
        pytest.param([1], [1], 40, "missing", False, id="the stream stopped before midnight"),
        pytest.param([1], [1], 400, "pending", False, id="an old copy of the export"),
        pytest.param([1, 3], [], 100, "pending", False, id="a daily table is late"),
        pytest.param([1, 3], [3], 60, "missing", False, id="the stream skipped a day"),
        pytest.param([1, 9], [], 400, "missing", True, id="the table never came"),
        pytest.param([1, 3], [], 400, "missing", True, id="the table never came, in a short copy of the export"),
        pytest.param([3, 9], [], 400, "pending", False, id="the export began later"),
        pytest.param([1, 2, 3], [2, 3], 60, "missing", False, id="the daily table is due"),
        pytest.param([1, 2, 5], [1, 2, 5], 110, "missing", True, id="streaming only"),
    ],
)
def test_what_the_tables_can_speak_for(shop, reconcile, days, intraday, now, status, final):
    entry = shop(hourly([30]), days=days, intraday=[f"202609{day:02}" for day in intraday])
    ran = reconcile(entry, start="2026-09-02", end="2026-09-03", at=hour(now))
    assert (statuses(ran), ran.json["final"]) == ([status], final)
    assert ("no table for 2026-09-02" in ran.err) == (2 not in days)


def test_the_month_end_view_keeps_shops_apart_and_adds_up(shop, reconcile):
    orders = [*hourly([1, 2]), rows_of(1003, hour(3), Source="pos"), rows_of(1004, hour(4), "9.99", Currency="EUR")]
    entries = [shop(orders, [*tracked([1]), purchase(hour(2), None, None)], "acme"), shop(orders, tracked([2]), "bolt")]
    rows = list(csv.DictReader(reconcile(*entries, form="csv").out.splitlines()))
    assert [(row["name"], row["currency"], row["tracked_orders"], row["missing_revenue"]) for row in rows] == [
        ("acme", "EUR", "0", "9.99"),
        ("acme", "USD", "1", "0.00"),
        ("bolt", "EUR", "0", "9.99"),
        ("bolt", "USD", "1", "45.00"),
    ]
    for row in rows:
        for measure in ("orders", "revenue"):
            parts = (Decimal(row[f"{status}_{measure}"]) for status in ("tracked", "missing", "pending", "excluded"))
            assert sum(parts) == Decimal(row[f"total_{measure}"])
    assert "acme USD 135.00 45.00 0.00 45.00 45.00" in " ".join(reconcile(*entries, form="table").out.split())


@pytest.mark.parametrize("orders", [{"csv": "absent.csv"}, {"shopify": {"shop": "bolt", "token": "${UNSET_TOKEN}"}}])
def test_one_broken_property_does_not_stop_the_others(shop, reconcile, orders):
    no_orders = {"name": "blog", "path": "nowhere"}
    broken, sound = reconcile(shop(orders, name="bolt"), shop(hourly([1])), no_orders, code=3).json["properties"]
    assert broken["error"]
    assert (sound["error"], sound["missing"]["orders"]) == (None, 1)


def test_names_stay_text_in_a_spreadsheet(shop, reconcile):
    assert "\n'=cmd()," in reconcile(shop([rows_of(1, hour(1), Name="=cmd()")]), form="csv").out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Give either --from and --to"),
        (["--from", "2026-09-01", "--incident", "x"], "Give either --from and --to"),
        (["--from", "yesterday", "--to", "2026-09-01"], "is not a time"),
        (["--from", "2026-09-02", "--to", "2026-09-01"], "is not before"),
        (["blog", "--from", "2026-09-01", "--to", "2026-09-02"], "blog has no orders"),
    ],
)
def test_bad_usage(shop, configure, gapwatch, args, message):
    configure(properties=[shop(), shop(name="bolt"), {"name": "blog", "path": "nowhere"}])
    assert message in gapwatch("reconcile", *args, code=2).err


def test_an_incident_gives_the_window_and_keeps_the_figures(shop, configure, gapwatch):
    config = load(configure(properties=[shop(hourly(range(8)), tracked([0, 1, 2, 6, 7]))]))
    with open_store(config) as store:
        incidents.save(store, incident(zone="UTC", started_at=hour(2), ended_at=hour(6), resolved_at=hour(7)))
    assert "GA4 lacks 3 of 5 orders" in gapwatch("reconcile", "--incident", "id-acme", at=hour(99), code=0).out
    figures = record(config, "id-acme").attachments["reconcile"]
    assert figures | {"at": None} == {
        "at": None,
        "final": True,
        "orders": 4,
        "missing_orders": 3,
        "missing_revenue": {"USD": "135.00"},
        "missing_with_client_id": 0,
        "usual_tracking_rate": 1,
    }


def test_sgtm_logs_add_the_hits_and_their_errors(shop, reconcile, tmp_path):
    entries = [request_entry(hour(count), hit(), status=503 if count == 2 else 200) for count in (1, 2, 3, 4, 30)]
    entry = shop(hourly([1]), sgtm={"file": write_log(tmp_path / "log.json", entries)})
    assert reconcile(entry).json["sgtm"] == {"hits": 4, "server_errors": 1, "error_share": 0.25}
    (tmp_path / "log.json").unlink()
    assert statuses(reconcile(entry, code=3)) == ["missing"]
