"""Taking rows out again: by `--undo`, because a source contradicts them, or because an earlier version let them in."""

import shutil
from pathlib import Path

import pytest

from gapwatch.warehouse.protocol import Query
from tests.fakes import sgtm
from tests.fakes.googlesql import assert_valid
from tests.fakes.outage import TABLE
from tests.fakes.sgtm import minute

HERE = Path(__file__).parent
DATASET = TABLE.rpartition(".")[0]


def removed(shop):
    return [(each["transaction_id"], each["reason_code"]) for each in shop.ran.json["removed"]]


def browse(shop, *minutes):
    shop.entries += [sgtm.request_entry(minute(at), sgtm.hit()) for at in minutes]


def test_undo_takes_out_its_window_alone_and_reads_no_source(shop):
    shop.order(1001, 10, 10)
    shop.order(1002, 40, 20)
    browse(shop, 11, 41)
    shop.recover("--all-events")
    shop.admin.requests.clear()
    assert "would take" in shop.run("--undo", "--dry-run", span=(0, 30)).out
    assert len(shop.table()) == 2
    shop.recover("--undo", span=(0, 30), sources=[])
    assert (removed(shop), shop.ran.json["events"]["removed"], shop.admin.requests) == ([("1001", "undone")], 1, [])
    assert shop.united() == [20]
    assert len(shop.bigquery.select(f"SELECT 1 FROM `{shop.ran.json['events']['table']}`")) == 1
    (deletion,) = [job.sql for job in shop.bigquery.queries if "DELETE" in job.sql]
    assert_valid(Query("undo", deletion), shop.bigquery)


def test_a_row_goes_when_its_order_is_cancelled_or_deleted(shop):
    orders = [shop.order(1000 + number, number, 10 * number) for number in (1, 2, 3)]
    shop.recover()
    orders[0]["cancelledAt"] = orders[0]["createdAt"]
    shop.admin.orders.remove(orders[1])
    shop.recover()
    assert sorted(removed(shop)) == [("1001", "cancelled"), ("1002", "no_order")]
    assert shop.united() == [30]


def test_logs_contradict_a_row_only_where_they_cover_its_time(shop):
    shop.logged(1001, 10, 10)
    shop.logged(1002, 40, 20)
    shop.recover(sources=["sgtm"])
    shop.entries.clear()
    assert len(shop.recover(sources=["sgtm"])) == 2
    # The log's first half hour has expired.
    browse(shop, 30, 59)
    assert shop.recover(sources=["sgtm"]) == [("1001", "sgtm", "10.00")]
    assert removed(shop) == [("1002", "not_in_logs")]


def trade_with_junk(shop):
    """The sources from which version 0.1.0 wrote the table and the view in first_format_with_junk."""
    shop.order(1001, 1, 10)
    shop.order(1002, 2, 20, sourceName="amazon")
    shop.order(1003, 3, 30, sourceName="subscription_contract")
    shop.order(1004, 4, 40, displayFinancialStatus="VOIDED")
    shop.order(1005, 5, 50, "5.1", country="DE")
    shop.logged(1001, 1, 10)
    shop.logged("T1", 6, 20_000, client="6.1", ep_debug_mode="true")
    shop.tracked(1006, 7, 60, client="7.1")
    shop.order(1006, 7, 60)
    browse(shop, 0, 59)


@pytest.fixture
def upgraded(shop):
    trade_with_junk(shop)
    shop.publish()
    folder = shop.bigquery.dataset(DATASET, location="EU")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "first_format_with_junk" / "purchase_events_recovered.parquet", folder)
    shop.bigquery.labels[TABLE] = {"gapwatch_property": "123", "gapwatch_format": "1"}
    shop.bigquery.select((HERE / "first_format_with_junk" / "purchases_united.sql").read_text())
    assert shop.united() == [10, 20, 30, 40, 50, 60, 20_000]
    return shop


def test_the_next_run_mends_what_the_first_version_wrote_whatever_its_window(upgraded):
    upgraded.set_up()
    rendered = upgraded.gapwatch("sql", "render", "united_purchases", code=0).out
    assert_valid(Query("of the first format", rendered), upgraded.bigquery)
    upgraded.recover(span=(2000, 2060))
    assert sorted(reason for _, reason in removed(upgraded)) == ["debug_hit", "marketplace", "renewal", "unpaid"]
    assert upgraded.bigquery.labels[TABLE]["gapwatch_format"] == "2"
    assert upgraded.in_view("value, order_name, user_pseudo_id", "purchase_date = '2026-09-01'") == [
        (10, "#1001", sgtm.CLIENT_ID),
        (50, "#1005", None),
        (60, "#1006", "7.1"),
    ]


def test_old_rows_that_no_source_reaches_are_kept_and_named(upgraded):
    upgraded.entries.clear()
    upgraded.recover(span=(2000, 2060), sources=["sgtm"])
    assert "old_rows_unchecked" in upgraded.ran.json["warning_codes"]
    assert upgraded.united() == [10, 20, 30, 40, 50, 60, 20_000]


def test_a_table_in_the_second_format_is_read_whole(shop, tmp_path):
    """Users keep these tables, so the file stays as it is when the format moves on."""
    shutil.copytree(HERE / "second_format", tmp_path / "kept")
    shop.export = tmp_path / "export"
    local = {"dataset": None, "path": "export", "recover": {"path": "kept"}, "sources": ["sgtm"]}
    stored = [("1001", "sgtm", "10.00"), ("1005", "shopify", "50.00"), ("1006", "ga4_export", "60.00")]
    shop.tracked(1006, 7, 60, client="7.1")
    assert shop.recover(**local) == stored
    assert [(row["order"], row["channel"], row["value_in_usd"]) for row in shop.ran.json["purchases"]] == [
        (f"#{name}", "web", value) for name, _, value in stored
    ]
    # Only the stored row knows that its order's total was 55.
    shop.tracked("unrelated", 5, 55, client="5.1")
    assert shop.recover(**local)[1:] == [("unrelated", "ga4_export", "55.00"), stored[2]]
