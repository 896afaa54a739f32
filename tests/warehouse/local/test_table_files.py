"""Any file as one table, for entries of `tables`."""

import gzip
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import duckdb
import pytest

from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.warehouse.connect import connect_table_files
from gapwatch.warehouse.protocol import Query

NOON = datetime(2026, 9, 1, 12, tzinfo=UTC)


def read(path):
    warehouse, table_id = connect_table_files(path, "at", ZoneInfo("Europe/Paris"))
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
        ("13/09/26", "DATE", date(2026, 9, 13)),
        ("13-09-2026 14:00", "DATETIME", datetime.fromisoformat("2026-09-13T14:00")),
        ("2026-09-01 00:00", "DATETIME", datetime.fromisoformat("2026-09-01T00:00")),
        ("1788264000", "TIMESTAMP", NOON),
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


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("t.csv", "n,at\n1,01/09/2026\n", "t.csv, line 2: at '01/09/2026' is ambiguous"),
        ("t.json", '{"at": "01/09/2026"}', "t.json: at '01/09/2026' is ambiguous"),
        ("t.csv", "n,at\n1,2026-09-01\n2,buyer@example.com\n", "t.csv, line 3: at is not a time"),
        ("t.csv", "n,ats\n1,2026-09-01\n", "Did you mean 'ats'"),
        ("t.json", '{"n": 1, "ats": "2026-09-01"}', "such as ats"),
    ],
)
def test_a_time_column_that_cannot_be_read_is_refused_with_the_cause(tmp_path, name, content, says):
    (tmp_path / name).write_text(content)
    with pytest.raises(GapwatchError, match=says):
        read(tmp_path / name)


def test_a_folders_files_settle_the_order_of_day_and_month_together(tmp_path):
    (tmp_path / "a.csv").write_text("at,n\n01/09/2026,1\n01/09/2026,2\n,3\n")
    (tmp_path / "b.json").write_text('[{"AT": "13/09/2026"}, {"AT": null}]')
    (tmp_path / "none.json").write_text("[]")
    (tmp_path / "manifest.json").write_text('{"files": 2}')
    assert read(tmp_path) == ("DATE", [date(2026, 9, 1), date(2026, 9, 1), date(2026, 9, 13)])


def test_times_with_no_offset_among_others_are_in_the_entrys_zone(tmp_path):
    (tmp_path / "t.csv").write_text("at\n2026-09-01 14:00\n2026-09-01T12:00Z\n")
    assert read(tmp_path / "t.csv") == ("TIMESTAMP", [NOON, NOON])


@pytest.mark.parametrize("spelling", ["%d-%m-%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%Y-%m-%dT%H:%MZ"])
def test_a_tables_entry_reads_a_csv_as_backtest_counts_does(gapwatch, configure, tmp_path, spelling):
    """Each row is one of the table's rows, and a bucket's count of 1. Both stop for the same six hours."""
    times = [NOON + step * 5 * MINUTE for step in range(20 * 288)]
    gap = Window(NOON + 18 * DAY, NOON + 18 * DAY + 6 * HOUR)
    rows = "".join(f"{moment:{spelling}};1\n" for moment in times if moment not in gap)
    (tmp_path / "t.csv").write_text(f"Ads report\n\ntimestamp;count\n{rows}")
    configure(tables=[{"name": "ads", "path": "t.csv", "time_column": "timestamp"}])
    for source in (["ads"], ["--counts", "t.csv"]):
        (alert,) = gapwatch("backtest", *source, "--format", "json", at=times[-1], code=0).json["alerts"]
        assert datetime.fromisoformat(alert["findings"][0]["started_at"]) == gap.start
