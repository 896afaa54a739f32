"""Both warehouses must write alike."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.warehouse.connect import connect_folders
from gapwatch.warehouse.protocol import InvalidQueryError, Query
from gapwatch.warehouse.table import Column
from tests.fakes.googlesql import assert_valid

TABLE = "p.out.t"
COLUMNS = (
    Column("id", "INT64"),
    Column("text", "STRING"),
    Column("moment", "TIMESTAMP"),
    Column("day", "DATE"),
    Column("money", "NUMERIC"),
    Column("flag", "BOOL"),
    Column("items", "STRUCT", True, (Column("price", "FLOAT64"),)),
)
ROW = {
    "id": 2**62,
    "text": "é\n'",
    "moment": datetime(2026, 9, 1, 1, 2, 3, 4, UTC),
    "day": date(2026, 9, 1),
    "money": Decimal("45.123456"),
    "flag": False,
    "items": [{"price": 0.1}],
}


@pytest.fixture(params=["local", "bigquery"])
def warehouse(request, bigquery, connect):
    folders = {name: bigquery.root / name for name in ("p.ga", "p.out")}
    warehouse = connect_folders(folders) if request.param == "local" else connect()
    warehouse.create_dataset("p.out", "EU")
    warehouse.create_dataset("p.out", "EU")
    warehouse.replace_table(TABLE, COLUMNS, [ROW], {"owner": "acme"})
    return warehouse


def run(warehouse, sql):
    return list(warehouse.query(Query("test", sql)))


def texts(warehouse, table=TABLE):
    return [row["text"] for row in run(warehouse, f"SELECT text FROM `{table}` ORDER BY id")]


def test_rows_columns_and_labels_come_back(warehouse):
    assert run(warehouse, f"SELECT * FROM `{TABLE}`") == [ROW]
    table = warehouse.describe(TABLE)
    assert (table.columns, table.labels, table.rows) == (COLUMNS, {"owner": "acme"}, 1)


def test_append_then_replace_with_nothing(warehouse):
    warehouse.append_rows(TABLE, COLUMNS, [{"id": 1, "text": "half \ud83d"}], {})
    assert texts(warehouse) == ["half ?", ROW["text"]]
    assert warehouse.describe(TABLE).labels == {"owner": "acme"}
    warehouse.replace_table(TABLE, COLUMNS, [], {})
    assert texts(warehouse) == []


def test_a_load_too_large_for_one_request(warehouse):
    warehouse.append_rows("p.out.new", COLUMNS, ({"text": "x" * 10**5} for _ in range(60)), {})
    assert warehouse.describe("p.out.new").rows == 60


@pytest.mark.parametrize("method", ["replace_table", "append_rows"])
def test_a_failed_write_leaves_the_table(warehouse, bigquery, method):
    with pytest.raises(GapwatchError):
        getattr(warehouse, method)(TABLE, COLUMNS, [{"id": 1}, {"id": "not a number"}], {})
    assert texts(warehouse) == [ROW["text"]]
    assert not list(bigquery.root.glob("*/*.tmp"))


def test_a_view_follows_its_tables(warehouse):
    run(warehouse, f"CREATE OR REPLACE VIEW `p.out.v` AS SELECT id, text FROM `{TABLE}`")
    warehouse.replace_table(TABLE, COLUMNS, [{"text": "later"}], {})
    assert texts(warehouse, "p.out.v") == ["later"]
    assert [(table.name, table.is_view) for table in warehouse.list_tables("p.out")] == [("t", False), ("v", True)]
    with pytest.raises(GapwatchError, match="prefix"):
        texts(warehouse, "p.out.*")
    with pytest.raises(GapwatchError, match="not a view"):
        run(warehouse, f"CREATE OR REPLACE VIEW `{TABLE}` AS SELECT 1 AS one")


def test_a_view_is_validated_and_a_dry_run_makes_none(warehouse):
    view = Query("view", "CREATE OR REPLACE VIEW `p.out.v` AS SELECT MAX(_TABLE_SUFFIX) AS day FROM `p.ga.events_*`")
    assert_valid(view)
    warehouse.dry_run(view)
    with pytest.raises(InvalidQueryError):
        run(warehouse, view.sql.replace("_TABLE_SUFFIX", "no_such_column"))
    with pytest.raises(NotFoundError):
        warehouse.describe("p.out.v")
