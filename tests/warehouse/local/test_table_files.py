"""Any file as one table, for entries of `tables`."""

import gzip
from datetime import UTC, date, datetime

import duckdb
import pytest

from gapwatch.core.errors import GapwatchError
from gapwatch.warehouse.connect import connect_table_files
from gapwatch.warehouse.protocol import Query

NOON = datetime(2026, 9, 1, 12, tzinfo=UTC)


def read(path):
    warehouse, table_id = connect_table_files(path)
    types = {column.name: column.type for column in warehouse.describe(table_id).columns}
    return types["at"], [
        row["at"] for row in warehouse.query(Query("test", f"SELECT `at` FROM `{table_id}` ORDER BY 1"))
    ]


@pytest.mark.parametrize(("name", "layout"), [("t.csv", "n,at\n1,{}\n"), ("t.json", '{{"n": 1, "at": "{}"}}')])
@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("2026-09-01T12:00:00Z", "TIMESTAMP", NOON),
        ("2026-09-01T12:00Z", "TIMESTAMP", NOON),
        ("2026-09-01 12:00:00.000000 UTC", "TIMESTAMP", NOON),
        ("2026-09-01T17:45:00+05:45", "TIMESTAMP", NOON),
        ("2026-09-01 12:00", "DATETIME", NOON.replace(tzinfo=None)),
        ("2026-09-01", "DATE", date(2026, 9, 1)),
        ("13/09/2026", "DATE", date(2026, 9, 13)),
        ("9/13/2026 1:00 PM", "DATETIME", datetime.fromisoformat("2026-09-13T13:00")),
        ("01.09.2026 12:00:00", "DATETIME", NOON.replace(tzinfo=None)),
        ("13/09/26", "STRING", "13/09/26"),
        ("01/09/2026", "STRING", "01/09/2026"),
    ],
)
def test_times_keep_their_meaning(tmp_path, name, layout, text, kind, value):
    (tmp_path / name).write_text(layout.format(text))
    assert read(tmp_path / name) == (kind, [value])


@pytest.mark.parametrize(
    "content",
    [
        "name;at\r\ncafé;2026-09-01\r\n\r\nb;2026-09-02\r\n".encode("utf-8-sig"),
        "name\tat\r\ncafé\t2026-09-01\r\nb\t2026-09-02\r\n".encode("utf-16"),
        "name,at\ncafé €,2026-09-01\nb, 2026-09-02\n".encode("cp1252"),
        b"Ads report\n\nname,at\na,2026-09-01\nb,2026-09-02\n",
        b"Ads report,\n,\nname,at\na,2026-09-01\r\nb,2026-09-02\n",
        gzip.compress(b"at\n2026-09-01\n2026-09-02"),
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read(tmp_path / "t.csv") == ("DATE", [date(2026, 9, 1), date(2026, 9, 2)])


def test_a_folder_of_mixed_files(tmp_path):
    (tmp_path / "2026").mkdir()
    duckdb.sql(f"COPY (SELECT TIMESTAMPTZ '{NOON}' AS \"at\") TO '{tmp_path}/2026/a.parquet'")
    (tmp_path / "b.csv").write_text(f"spend,at\n1.5,{NOON}\n")
    (tmp_path / "README.md").write_text("notes")
    assert read(tmp_path) == ("TIMESTAMP", [NOON, NOON])


@pytest.mark.parametrize("content", [b"", b"PAR1 cut", b'{"at": "2026-09-01"}\n{"at', b"PK\x03\x04\x00\x00\xff\xfe"])
def test_a_bad_file_is_named(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(GapwatchError, match=r"Cannot read .*t\.csv"):
        read(tmp_path / "t.csv")
