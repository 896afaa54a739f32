"""What `recover` makes of its sources."""

import pytest

from gapwatch.warehouse.protocol import Query
from tests.fakes import events, sgtm, shopify
from tests.fakes.googlesql import assert_same_rows
from tests.fakes.outage import HISTORY
from tests.fakes.sgtm import minute


def details(shop, *keys):
    return [tuple(row[key] for key in keys) for row in shop.ran.json["purchases"]]


@pytest.fixture
def mixed(shop):
    for number, value in ((1001, 10), (1002, 20), (1003, 30)):
        shop.order(number, value, value, client=f"{value}.1")
    shop.tracked(1001, 10, 10, client=None)
    shop.logged(1001, 10, 11, client="10.1")
    shop.logged(1002, 20, 20, client="20.1", pr1="idTEE~nmTee~pr10~qt2")
    return shop


def test_each_transaction_comes_from_the_best_source_on_the_shops_own_basis(mixed):
    assert mixed.recover() == [("1001", "ga4_export", "10.00"), ("1002", "sgtm", "20.00"), ("1003", "shopify", "30.00")]
    assert details(mixed, "client_id", "session_id", "currency") == [
        (f"{n}.1", "1788270000", "USD") for n in (10, 20, 30)
    ]
    assert mixed.ran.json["recovered"] == {"purchases": 2, "revenue": {"USD": "50.00"}}
    assert mixed.united() == [10, 20, 30]


def test_the_table_is_shaped_like_the_export(mixed):
    mixed.recover()
    _, row, ordered = mixed.table()
    params = {param["key"]: {k: v for k, v in param["value"].items() if v} for param in row["event_params"]}
    assert (row["event_date"], row["event_name"], row["user_pseudo_id"]) == ("20260901", "purchase", "20.1")
    assert params == {
        "transaction_id": {"string_value": "1002"},
        "value": {"double_value": 20},
        "currency": {"string_value": "USD"},
        "ga_session_id": {"int_value": 1788270000},
    }
    assert (row["ecommerce"]["transaction_id"], row["ecommerce"]["purchase_revenue"]) == ("1002", 20)
    assert [(item["item_id"], item["quantity"], item["item_revenue"]) for item in row["items"]] == [("TEE", 2, 20)]
    assert (ordered["items"][0]["item_id"], ordered["ecommerce"]["shipping_value"]) == ("MUG-1", 5)


def test_either_source_works_alone_and_says_what_it_cannot_cover(mixed):
    assert mixed.recover("--dry-run", sources=["sgtm"]) == [("1001", "ga4_export", "10.00"), ("1002", "sgtm", "20.00")]
    assert "With no orders in the config" in mixed.ran.err
    assert [source for _, source, _ in mixed.recover(sources=["orders"])] == ["ga4_export", "shopify", "shopify"]
    assert "nothing to recover from" in mixed.run(sources=[], code=2).err


def test_values_carry_their_currency_and_are_never_added_across(shop):
    shop.order(1001, 1, 10)
    shop.order(1002, 2, 20, currency="EUR")
    shop.logged(1002, 2, 20, cu="EUR")
    shop.recover()
    assert shop.ran.json["recovered"]["revenue"] == {"EUR": "20.00", "USD": "10.00"}
    assert [row["ecommerce"]["purchase_revenue_in_usd"] for row in shop.table()] == [10, None]


def test_a_tag_that_sends_the_buyers_currency_is_followed(shop):
    for number in range(990, 996):
        shop.order(number, number - 1100, 100, presentment=("EUR", "0.5"))
        shop.tracked(number, number - 1100, 50, currency="EUR")
    shop.order(1001, 1, 40, presentment=("GBP", "0.25"))
    assert shop.recover() == [("1001", "shopify", "10.00")]
    assert (details(shop, "currency"), shop.table()[0]["items"][0]["price"]) == ([("GBP",)], 10)


def test_a_prefix_is_followed_and_known_when_the_purchase_comes_later(shop):
    del shop.events[1:]
    for number in HISTORY:
        shop.tracked(f"ACME-{number}", number - 2400, number)
    shop.order(1001, 1, 10)
    shop.logged("ACME-1002", 2, 20)
    shop.order(1002, 2, 20)
    assert shop.recover() == [("ACME-1001", "shopify", "10.00"), ("ACME-1002", "sgtm", "20.00")]
    shop.tracked("ACME-1001", 1500, 10)
    assert shop.united() == [10, 20]
    assert shop.recover(sources=["sgtm"]) == [("ACME-1001", "ga4_export", "10.00"), ("ACME-1002", "sgtm", "20.00")]


def test_orders_of_a_day_that_the_export_cannot_speak_for_are_recovered_with_a_warning(shop):
    shop.order(1001, 1, 10)
    shop.order(1002, 1500, 20)
    assert len(shop.recover(span=(0, 1600))) == 2
    assert "GA4 may not have lost 1 order " in shop.ran.err


def test_with_nothing_to_learn_from_the_id_and_total_are_used_and_it_says_so(shop):
    del shop.events[1:]
    shop.order(1001, 1, 10)
    assert shop.recover() == [(str(shopify.FIRST_ID + 1001), "shopify", "15.00")]
    assert "No purchase near this window" in shop.ran.err


def test_orders_that_ga4_should_not_have_are_left_out_unless_it_has_them(shop):
    shop.order(1001, 1, 10, test=True)
    shop.logged(1001, 1, 10)
    shop.order(1002, 2, 20, sourceName="pos")
    shopify.cancel(shop.order(1003, 3, 30), minute(9))
    shop.tracked(1003, 3, 30)
    assert shop.recover() == [("1003", "ga4_export", "30.00")]
    assert shop.ran.json["left_out"] == {"test order": 1, "point of sale": 1}
    assert shop.ran.json["left_out_codes"] == {"test_order": 1, "point_of_sale": 1}


@pytest.mark.parametrize("refused_in", ["hit", "order"])
def test_a_refusal_of_analytics_is_recovered_as_revenue_only(shop, refused_in):
    shop.order(1001, 1, 10, client="5.5", attributes={"analytics_consent": "denied"} if refused_in == "order" else {})
    shop.logged(
        1001, 1, 10, client="5.5", gcs="G100" if refused_in == "hit" else None, dl="https://a.example/?utm_source=x"
    )
    for sources in (["orders", "sgtm"], ["orders"], ["sgtm"]):
        assert shop.recover(sources=sources) == [("1001", "sgtm", "10.00")]
        (row,) = shop.table()
        assert row["privacy_info"]["analytics_storage"] == "No"
        assert not any(text in str(row) for text in ("5.5", "1788270000", "'x'"))


def test_the_campaign_is_the_sessions_in_the_export_else_the_utm_parameters(shop):
    def visit(client, at=-20, session=1788270000, **columns):
        shop.events.append(events.event(minute(at), user=client, session=session, **columns))

    def landing(at, client, source):
        url = sgtm.hit(cid=client, dl=f"https://shop.example/?utm_source={source}&utm_medium=email")
        shop.entries.append(sgtm.request_entry(minute(at), url))

    last_click = {"cross_channel_campaign": {"source": "google", "medium": "cpc", "campaign_name": "sale"}}
    visit("1.2", collected_traffic_source={"manual_source": "worse"})
    visit("1.2", at=-19, session_traffic_source_last_click=last_click)
    visit("2.2", collected_traffic_source={"manual_source": "bing", "manual_medium": "organic"})
    visit("3.2", params={"source": "old.example", "medium": "referral"})
    visit("4.2", session=1, collected_traffic_source={"manual_source": "another session"})
    visit("4.2", collected_traffic_source={"manual_source": "(not set)"})
    for at, client, source in ((-5, "1.2", "worse"), (-5, "4.2", "first"), (2, "4.2", "second")):
        landing(at, client, source)
    for number in range(1, 6):
        shop.order(1000 + number, number, number, client=f"{number}.2")
    shop.recover()
    assert [tuple(row["campaign"].values()) for row in shop.ran.json["purchases"]] == [
        ("google", "cpc", "sale"),
        ("bing", "organic", None),
        ("old.example", "referral", None),
        ("first", "email", None),
        (None, None, None),
    ]
    assert shop.table()[0]["collected_traffic_source"]["manual_campaign_name"] == "sale"
    (job,) = (job for job in shop.bigquery.queries if "of some clients' sessions" in job.sql)
    assert len(assert_same_rows(Query("session_campaigns", job.sql), shop.bigquery)) == 4


def test_purchases_just_outside_the_window_are_known(shop):
    shop.order(1001, 59.95, 10)
    shop.tracked(1001, 60.2, 10)
    shop.order(1002, 59.95, 20)
    shop.logged(1002, 60.2, 20)
    shop.order(1003, 61, 30)
    assert sorted(shop.recover()) == [("1001", "ga4_export", "10.00"), ("1002", "sgtm", "20.00")]


@pytest.mark.parametrize("no_id", [None, "", "(not set)"])
def test_a_purchase_with_no_id_is_matched_where_that_is_plain_and_else_holds_the_order_back(shop, no_id):
    shop.order(1001, 1, 10, client="7.7")
    shop.tracked(no_id, 1, 10, client="7.7")
    shop.order(1002, 2, 20)
    shop.tracked(no_id, 2, 20, client="8.8")
    shop.order(1003, 3, 30)
    assert shop.recover() == [
        ("1001", "ga4_export", "10.00"),
        (None, "ga4_export", "20.00"),
        ("1003", "shopify", "30.00"),
    ]
    assert shop.ran.json["left_out"] == {"may be a purchase that GA4 has with no ID": 1}
    assert shop.united() == [10, 20, 30]


def test_without_orders_an_id_on_one_side_only_does_not_make_two(shop):
    shop.logged(1001, 1, 10, client="1.7")
    shop.tracked(None, 1, 10, client="1.7")
    shop.logged(1002, 2, 20, gcs="G100")
    shop.tracked(None, 2, 20, client=None)
    shop.logged(None, 3, 30, gcs="G100")
    shop.tracked(1003, 3, 30, client=None)
    shop.logged(None, 4, 40, client="4.7")
    shop.logged(None, 5, 40, client="4.7")
    assert [source for _, source, _ in shop.recover(sources=["sgtm"])] == ["ga4_export"] * 3 + ["sgtm"]
    assert shop.united() == [10, 20, 30, 40]


def test_when_the_exports_ids_match_no_order_no_order_is_added(shop):
    for number in range(1001, 1011):
        shop.order(number, number - 1000, number)
        shop.tracked(f"T{number}", number - 1000, 1)
    assert {source for _, source, _ in shop.recover(code=3)} == {"ga4_export"}
    assert "cannot be matched" in shop.ran.err


@pytest.mark.parametrize("has_history", [True, False])
def test_when_the_logs_ids_match_no_order_each_sale_still_counts_once(shop, has_history):
    del shop.events[1 + len(HISTORY) * has_history :]
    for number in range(1001, 1004):
        shop.order(number, number - 1000, number)
        shop.logged(f"T{number}", number - 1000, number if has_history else 1)
    assert [source for _, source, _ in shop.recover()] == ["sgtm" if has_history else "shopify"] * 3
    assert [each["reason_code"] for each in shop.ran.json["not_booked"]] == ([] if has_history else ["no_order"] * 3)
    assert shop.united() == ([1001, 1002, 1003] if has_history else [1006, 1007, 1008])
