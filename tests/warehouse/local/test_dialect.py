"""The local engine must answer as GoogleSQL does."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gapwatch.warehouse.connect import connect_folders
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import literal
from tests.fakes.events import event, purchase, write_table
from tests.fakes.googlesql import assert_same_rows, assert_valid

DAY = "`p.ga.events_20260901`"
AT = "TIMESTAMP_MICROS(event_timestamp)"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    rows = [
        event("2026-09-01T00:10:00.7005Z", session=7, device={"category": "mobile"}),
        event("2026-09-01T18:20:59.999999Z", params={"page": "/a"}, user=None),
        purchase("2026-09-01T23:59Z", 1001, 12.5, items=[{"item_id": "a", "quantity": 2}, {"quantity": 3}]),
    ]
    write_table(folder, "events_20260901", rows)
    write_table(folder, "events_intraday_20260902.json", [event("2026-09-02T01:00Z")])
    return connect_folders({"p.ga": folder})


@pytest.mark.parametrize(
    "columns",
    [
        f"UNIX_SECONDS({AT}), UNIX_MILLIS({AT}), UNIX_MICROS({AT}), DIV(event_timestamp, 3600 * 1000000)",
        "TIMESTAMP_SECONDS(DIV(event_timestamp, 1000000)), TIMESTAMP_MILLIS(DIV(event_timestamp, 1000) + 1)",
        f"DATE({AT}, 'Pacific/Auckland'), DATETIME({AT}, 'Asia/Kathmandu'), DATE({AT})",
        f"DATE({AT}, '-05:00'), DATETIME({AT}, '+05:45'), EXTRACT(HOUR FROM {AT} AT TIME ZONE '-03:30')",
        f"TIMESTAMP_TRUNC({AT}, HOUR, 'Asia/Kathmandu'), TIMESTAMP_TRUNC({AT}, DAY, '-05:00')",
        f"TIMESTAMP_TRUNC({AT}, DAY, 'Pacific/Auckland'), TIMESTAMP_TRUNC({AT}, HOUR)",
        f"FORMAT_TIMESTAMP('%Y%m%d %H:%M', {AT}, 'America/New_York'), FORMAT_DATE('%Y%m%d', DATE({AT}))",
        f"DATE_SUB(DATE({AT}), INTERVAL 2 DAY), DATE_ADD(PARSE_DATE('%Y%m%d', event_date), INTERVAL 1 MONTH)",
        f"TIMESTAMP(DATE({AT}), 'Europe/Paris'), TIMESTAMP(DATETIME({AT}), '+05:45'), TIMESTAMP(DATETIME({AT}))",
        f"TIMESTAMP_DIFF(TIMESTAMP '2026-09-02 00:00:00+00', {AT}, MINUTE), TIMESTAMP_SUB({AT}, INTERVAL 90 MINUTE)",
        "0.1 * 3, 7 / 2, SAFE_DIVIDE(1, 0), ROUND(2.5), MOD(-7, 3), DIV(-7, 2), CAST(2.5 AS INT64), FLOOR(7 / 2)",
        "CAST(1001.0 AS STRING), CAST(ecommerce.purchase_revenue AS STRING), SAFE_CAST('1.5' AS INT64)",
        "CAST(ecommerce.purchase_revenue AS NUMERIC), NUMERIC '1.123456789', SAFE_CAST('12.34567' AS NUMERIC)",
        "CONCAT(user_pseudo_id, '.'), GREATEST(1, NULL), REGEXP_EXTRACT(event_name, r'^p(a.)'), LOWER(event_name)",
        "SAFE.PARSE_DATE('%Y%m%d', event_name), SPLIT(event_name, '_')[SAFE_OFFSET(1)]",
        "device.category, device.web_info.hostname, geo.country, ecommerce IS NULL, ecommerce",
        "(SELECT p.value.int_value FROM UNNEST(event_params) AS p WHERE p.key = 'ga_session_id' LIMIT 1)",
        "(SELECT value.string_value FROM UNNEST(event_params) WHERE key = 'page')",
        "(SELECT event_name FROM UNNEST(event_params) AS p WHERE p.key = 'page')",
        "(SELECT SUM(i.quantity) FROM UNNEST(items) AS i WHERE i.quantity > 0), ARRAY_LENGTH(event_params)",
        "(SELECT SUM(i.quantity * 2) FROM UNNEST(items) AS i), (SELECT SUM(DISTINCT i.quantity) FROM UNNEST(items) i)",
        "(SELECT TRUE FROM UNNEST(event_params) AS p WHERE p.key = 'page' LIMIT 1)",
        "FARM_FINGERPRINT(event_name) = FARM_FINGERPRINT('purchase'), FARM_FINGERPRINT(user_id) IS NULL",
        "EXISTS(SELECT 1 FROM UNNEST(event_params) AS p WHERE p.key = 'page')",
        "ARRAY(SELECT AS STRUCT i.item_id, i.quantity FROM UNNEST(items) AS i WHERE i.quantity = 2)",
        "event_name IN UNNEST(['purchase']), event_name IN UNNEST(ARRAY<STRING>[])",
    ],
)
def test_expressions(warehouse, columns):
    assert len(assert_same_rows(Query("test", f"SELECT {columns} FROM {DAY}"), warehouse)) == 3


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT COUNTIF(event_name = 'purchase'), COUNT(*), SUM(event_timestamp) FROM {DAY} WHERE FALSE",
        f"SELECT ARRAY_AGG(user_pseudo_id IGNORE NULLS ORDER BY event_timestamp LIMIT 1)[OFFSET(0)] FROM {DAY}",
        f"SELECT COUNT(DISTINCT IF(event_name = 'purchase', user_pseudo_id, NULL)) FROM {DAY}",
        f"SELECT e.event_name, i.quantity FROM {DAY} AS e, UNNEST(e.items) AS i",
        f"SELECT event_name FROM {DAY} QUALIFY ROW_NUMBER() OVER (ORDER BY user_pseudo_id, event_timestamp) = 1",
        f"SELECT * FROM {DAY}",
        "SELECT _TABLE_SUFFIX, COUNT(*) FROM `p.ga.events_*` GROUP BY 1",
        "SELECT * FROM `p.ga.events_*` WHERE _TABLE_SUFFIX BETWEEN '20260101' AND '20261231'",
    ],
)
def test_statements(warehouse, sql):
    assert assert_same_rows(Query("test", sql), warehouse)


def test_zetasql_refuses_what_duckdb_would_run():
    with pytest.raises(Exception, match="No matching signature"):
        assert_valid(Query("test", f"SELECT 1 FROM {DAY} WHERE event_date = 20260901"))


@settings(max_examples=15)
@given(st.lists(st.text(), min_size=1, max_size=8))
@example(["'; DROP TABLE t; --", "\\", "\\'", "\\x41", "a\nb\r\t\x00\x7f", "{{ 1 }}", "`", '"""', "😀"])
def test_text_stays_text(warehouse, texts):
    [row] = assert_same_rows(Query("test", f"SELECT {literal(texts)} AS texts"), warehouse)
    assert row["texts"] == texts


def test_other_values_come_back_as_they_went(warehouse):
    values = [-3, 0.25, True, None, Decimal("45.10"), date(2026, 9, 1), datetime.fromisoformat("2026-09-01T10:00")]
    values += [datetime(2026, 9, 1, 1, 2, 3, 4, UTC), datetime(2026, 9, 1, tzinfo=timezone(timedelta(hours=5.75)))]
    columns = ", ".join(f"{literal(value)} AS c{index}" for index, value in enumerate(values))
    [row] = assert_same_rows(Query("test", f"SELECT {columns}"), warehouse)
    assert list(row.values()) == values


def test_an_offset_as_a_zone_gives_its_own_clock(warehouse):
    noon = datetime(2026, 9, 1, 12, tzinfo=UTC)
    zones = [timezone(timedelta(hours=hours)) for hours in (-12, -5, -3.5, 0, 5.75, 9, 14)]
    columns = ", ".join(f"DATETIME({literal(noon)}, {literal(zone)}) AS c{index}" for index, zone in enumerate(zones))
    [row] = assert_same_rows(Query("test", f"SELECT {columns}"), warehouse)
    assert list(row.values()) == [noon.astimezone(zone).replace(tzinfo=None) for zone in zones]
