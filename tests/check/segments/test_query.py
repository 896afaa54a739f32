"""The breakdown's SQL gives the same rows in ZetaSQL as in DuckDB."""

import pytest

from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, write_table
from tests.fakes.googlesql import assert_same_rows


@pytest.mark.parametrize("name", ["segment_counts", "segment_shares"])
def test_both_engines_agree(gapwatch, bigquery, configure, name):
    def visit(at, browser, user, **more):
        device = {"category": "mobile", "web_info": {"browser": browser, "hostname": "shop.example"}}
        return event(at, user_pseudo_id=user, device=device, geo={"country": "India", "continent": "Asia"}, **more)

    folder = bigquery.dataset("p.ga")
    write_table(folder, "events_20260901", [visit("2026-09-01T10:00Z", "Safari", "1"), event("2026-09-01T10:01Z")])
    today = [visit("2026-09-02T10:00Z", "Chrome", user) for user in ("2", "2", "3", None)]
    write_table(folder, "events_intraday_20260902", [*today, visit("2026-09-02T10:20Z", "(not set)", "4")])
    configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.ga", "timezone": "UTC"}])
    sql = gapwatch("sql", "render", name, at="2026-09-02T11:00Z", code=0).out
    assert "Chrome" in str(assert_same_rows(Query(name, sql), bigquery))
