"""What `reconcile` asks of BigQuery."""

from datetime import UTC, datetime, timedelta

import pytest

from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, purchase, write_days
from tests.fakes.googlesql import assert_same_rows
from tests.fakes.orders_csv import rows_of, write_orders

NOON = datetime(2026, 9, 1, 12, tzinfo=UTC)
NOW = NOON + timedelta(days=60)


@pytest.fixture
def entry_of(bigquery, tmp_path):
    def write(orders, events):
        bigquery.count_bytes = False
        write_days(bigquery.dataset("p.analytics_1"), events)
        source = {"csv": write_orders(tmp_path / "orders.csv", orders)}
        return {"name": "acme", "dataset": "p.analytics_1", "timezone": "UTC", "orders": source}

    return write


@pytest.mark.parametrize("has_own_view", [False, True])
def test_a_long_window_takes_few_queries_and_zetasql_agrees(bigquery, entry_of, reconcile, has_own_view):
    days = {1000 + count: NOON + timedelta(days=count) for count in range(24)}
    events = [event(at) if number == 1005 else purchase(at, number, 40.0) for number, at in days.items()]
    # The first of these is from before the window, and the second is its page opened again.
    events += [purchase(NOON + timedelta(days=count), 900, 77.0) for count in (-20, 10)]
    entry = entry_of([rows_of(number, at) for number, at in days.items()], events)
    if has_own_view:
        bigquery.add_view("p.analytics_1.events_2026_flat")
    document = reconcile(entry, end="2026-09-25", at=NOW, endpoints={"bigquery": bigquery.url}).json
    assert document["bridge"]["USD"]["lines"] == {
        "everyday_blocking": "-45.00",
        "tax_and_shipping": "-115.00",
        "duplicates": "77.00",
    }
    if not has_own_view:
        newest, older, earlier = (Query("purchases", job.sql) for job in bigquery.queries)
        assert [len(assert_same_rows(query, bigquery)) for query in (newest, older, earlier)] == [7, 17, 1]
        assert "event_params" not in earlier.sql
