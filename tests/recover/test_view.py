"""The view for dashboards."""

import tempfile
from collections import Counter
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwatch.config.load import validate
from gapwatch.core.time import Window
from gapwatch.ga4.connect import open_export
from gapwatch.recover.run import RecoverOptions, recover
from gapwatch.setup.sql.queries import PROPERTY_QUERIES
from gapwatch.setup.sql.target import Target
from gapwatch.warehouse.protocol import Query
from tests.fakes import events, sgtm
from tests.fakes.googlesql import assert_same_rows, assert_valid
from tests.fakes.outage import EXPORT, HISTORY, NOW, VIEW
from tests.fakes.sgtm import minute


def definition(shop):
    return next(Query("view", job.sql) for job in shop.bigquery.queries if "CREATE OR REPLACE VIEW" in job.sql)


@pytest.mark.parametrize("has_own_view", [False, True])
def test_twins_and_repeats_count_once_and_zetasql_agrees(shop, has_own_view):
    shop.order(1001, 1, 10, client="7.7")
    shop.order(1002, 2, 20)
    if has_own_view:
        shop.bigquery.add_view(f"{EXPORT}.events_flat")
    shop.events.append(
        events.event(minute(1500), session_traffic_source_last_click={"manual_campaign": {"source": "a"}})
    )
    shop.recover("--all-events")
    shop.tracked(None, 1, 10, client="7.7")
    shop.tracked("#1002", 2, 20)
    for _ in range(3):
        shop.tracked("2001", 1500, 30)
        shop.tracked("(not set)", 1501, 40, client=None)
        shop.tracked("(not set)", 1501, 45, client=None)
    assert shop.united() == [10, 20, 30, 40, 45]
    for twin in ("intraday", "fresh"):
        events.write_table(shop.export, f"events_{twin}_20260902", [events.purchase(minute(1502), "2002", 50.0)])

    view = definition(shop)
    assert_valid(view, shop.bigquery)
    assert "event_params" not in view.sql
    rows = assert_same_rows(Query("view", view.sql.partition("\n")[2]), shop.bigquery)
    assert sorted(row["value"] for row in rows if row["value"] < 900) == [10, 20, 30, 40, 45]
    assert {str(row["purchase_date"]) for row in rows} == {"2026-08-31", "2026-09-01", "2026-09-02"}


def test_a_purchase_that_ga4_holds_on_several_days_counts_on_the_first_whatever_the_filter(shop):
    shop.order(1001, 1, 10)
    shop.recover()
    for day in (1, 2, 5):
        shop.tracked(2001, 1440 * day, 30)
    shop.tracked(HISTORY[0], 200, HISTORY[0])
    for day in (1, 2):
        shop.tracked(None, 1440 * day, 40)
    assert shop.united() == [10, 30, 40, 40]


def test_an_export_with_no_daily_tables_is_united_from_its_intraday_ones(shop):
    shop.intraday = {"20260831", "20260901"}
    shop.order(1001, 1, 10)
    shop.tracked(1002, 200, 20)
    shop.recover()
    assert shop.united() == [10, 20]


def test_the_currency_is_given_where_it_is_known(shop):
    shop.logged(1001, 1, 10, cu="EUR")
    for number, in_usd in ((1002, 20), (1003, 22)):
        shop.tracked(
            number, 200, 20, ecommerce={"purchase_revenue": 20, "purchase_revenue_in_usd": in_usd}, client=str(number)
        )
    shop.recover(sources=["sgtm"])
    rows = shop.bigquery.select(f"SELECT currency, value_in_usd FROM `{VIEW}` WHERE value < 900")
    assert {tuple(row.values()) for row in rows} == {("EUR", None), ("USD", 20), (None, 22)}


def test_every_query_in_the_catalogue_is_valid(shop):
    shop.order(1001, 1, 10, client="7.7")
    shop.entries.append(sgtm.request_entry(minute(1), sgtm.hit()))
    shop.recover("--all-events")
    for name in ("session_campaigns", "recovered_purchases", "recovered_hit_keys", "united_purchases"):
        ran = shop.gapwatch("sql", "render", name, "--at", minute(60).isoformat(), code=0)
        rows = assert_same_rows(Query(name, ran.out), shop.bigquery)
        assert rows or name == "session_campaigns"


SPELLINGS = ("{number}", "#{number}", "{id}", "gid://shopify/Order/{id}")
# Where one order shows up, and how. `late` is how many runs pass before GA4 delivers it.
FATES = st.fixed_dictionaries(
    {
        "at": st.integers(0, 59),
        "in_shop": st.booleans(),
        "in_logs": st.booleans(),
        "in_export": st.integers(0, 3),
        "late": st.integers(0, 3),
        "spelling": st.sampled_from(SPELLINGS),
        "id_is_in": st.sampled_from(["ecommerce", "parameter", "neither"]),
        "has_client": st.booleans(),
        "is_denied": st.booleans(),
    }
)
RUNS = st.tuples(st.sampled_from([("orders",), ("sgtm",), ("orders", "sgtm")]), st.integers(0, 29), st.integers(30, 60))


class Sources:
    """Local files for some fates. Each order has a value of its own, by which it is known in the view."""

    def __init__(self, folder, fates):
        self.folder = folder
        history = {"in_shop": True, "in_logs": False, "in_export": 1, "late": 0, "spelling": "{number}"}
        history |= {"id_is_in": "ecommerce", "has_client": False, "is_denied": False}
        self.fates = dict(enumerate([*fates, *(history | {"at": -200 - n} for n in range(12))], 1001))
        lines, entries = ["Name,Id,Created at,Currency,Total,Note Attributes"], []
        for number, fate in self.fates.items():
            if fate["in_shop"]:
                note = f"ga_client_id: {number}.1" if fate["has_client"] else ""
                lines.append(f"#{number},{number}000,{minute(fate['at']):%Y-%m-%d %H:%M:%S %z},USD,{number},{note}")
            if fate["in_logs"]:
                url = sgtm.purchase_hit(self.id(number), number, cid=f"{number}.1", gcs="G100" * fate["is_denied"])
                entries.append(sgtm.request_entry(minute(fate["at"], 3), url))
        (folder / "orders.csv").write_text("\n".join(lines))
        sgtm.write_log(folder / "log.json", entries)

    def id(self, number):
        return self.fates[number]["spelling"].format(number=number, id=f"{number}000")

    def deliver(self, runs):
        rows = []
        for number, fate in self.fates.items():
            sent = None if fate["id_is_in"] == "neither" else self.id(number)
            ecommerce = {
                "purchase_revenue": number,
                "transaction_id": sent if fate["id_is_in"] == "ecommerce" else None,
            }
            client = None if fate["is_denied"] else f"{number}.1"
            purchase = events.purchase(minute(fate["at"], 4), sent, number, user=client, ecommerce=ecommerce)
            rows += [purchase] * fate["in_export"] * (fate["late"] <= runs)
        events.write_days(self.folder / "export", rows)

    def config(self, sources):
        known = {"orders": {"csv": "orders.csv"}, "sgtm": {"file": "log.json"}}
        entry = {"name": "acme", "path": "export", "timezone": "UTC"} | {name: known[name] for name in sources}
        config = validate({"properties": [entry]}, self.folder, "Test")
        return config, config.properties[0]

    def recover(self, sources, start, end):
        config, entry = self.config(sources)
        window = Window(minute(start), minute(end))
        return recover(config, entry, open_export(config, entry), UTC, window, NOW, RecoverOptions())

    def united(self):
        routed = PROPERTY_QUERIES["united_purchases"](Target(*self.config(["orders"]), NOW))
        return Counter(int(row["value"]) for row in routed.warehouse.query(routed.query))


@settings(max_examples=25)
@given(st.lists(FATES, min_size=1, max_size=8), st.lists(RUNS, max_size=2))
def test_for_any_overlap_of_the_three_sources_the_view_counts_each_order_once(fates, earlier_runs):
    with tempfile.TemporaryDirectory() as folder:
        sources = Sources(Path(folder), fates)
        for done, run in enumerate([*earlier_runs, (("orders", "sgtm"), 0, 60)]):
            sources.deliver(done)
            last = sources.recover(*run)
        sources.deliver(3)
        # A hit that has no order is not booked.
        tagged = {n for n, fate in sources.fates.items() if fate["in_export"] or (fate["in_logs"] and fate["in_shop"])}
        ordered = {number for number, fate in sources.fates.items() if fate["in_shop"]}
        # Unless a run with no orders booked it, and the file of orders ends too soon to say otherwise.
        file_ends = max(sources.fates[number]["at"] for number in ordered)
        spans = [range(max(start, file_ends), end) for names, start, end in earlier_runs if names == ("sgtm",)]
        kept = {n for n, fate in sources.fates.items() if fate["in_logs"] and any(fate["at"] in s for s in spans)}
        counted = sources.united()
        assert set(counted.values()) == {1}
        # When most purchases are no order's, the run says so and adds no orders.
        assert (tagged if last.errors else tagged | ordered) <= set(counted) <= tagged | ordered | kept
