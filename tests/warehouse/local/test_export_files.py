"""Local export files, as people really have them."""

import codecs
import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gapwatch.core.errors import GapwatchError, NotFoundError, UsageError
from gapwatch.warehouse.connect import connect_export_files
from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, write_table

TABLE = "events_20260901"
SECRET = "buyer@example.com"
ROWS = [event(f"2026-09-01T1{hour}:00Z", "pägé", session=hour, user=SECRET) for hour in range(3)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
ARRAY = json.dumps(ROWS, indent=2)
SESSION = "(SELECT p.value.int_value FROM UNNEST(event_params) AS p WHERE p.key = 'ga_session_id')"
CLEAN = [(row["event_timestamp"], "pägé", index) for index, row in enumerate(ROWS)]


def select(path, columns=f"event_timestamp, event_name, {SESSION} AS s", table=TABLE):
    warehouse, dataset = connect_export_files(path)
    rows = warehouse.query(Query("test", f"SELECT {columns} FROM `{dataset}.{table}` ORDER BY event_timestamp"))
    return [tuple(row.values()) for row in rows]


def names(path):
    warehouse, dataset = connect_export_files(path)
    return [table.name for table in warehouse.list_tables(dataset)]


def described(path):
    warehouse, dataset = connect_export_files(path)
    return warehouse.describe(f"{dataset}.{TABLE}")


def parquet(path, select):
    duckdb.sql(f"COPY ({select}) TO '{path}' (FORMAT parquet)")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".json", LINES.encode()),
        (".NDJSON", LINES.encode().rstrip()),
        (".jsonl", codecs.BOM_UTF8 + b"\r\n" + LINES.replace("\n", "\r\n\r\n").encode()),
        (".json", LINES.replace("\n", "\r\n").encode("utf-16")),
        (".json", codecs.BOM_UTF16_BE + ARRAY.encode("utf-16-be")),
        (".json", codecs.BOM_UTF8 + ARRAY.encode() + b"\r\n"),
        (".json", "\n".join(json.dumps(row, indent=2) for row in ROWS).encode()),
        (".json", json.dumps(json.loads(ARRAY, parse_int=str)).encode()),
        (".json.gz", gzip.compress(LINES.encode())),
        (".json.gz", gzip.compress(ARRAY.encode("utf-16"))),
        (".json.gz", LINES.encode()),
        (".json", gzip.compress(ARRAY.encode())),
        ("-000000000000", gzip.compress(LINES.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_json_however_it_was_saved(tmp_path, name, content):
    folder = tmp_path / "it's [a] folder*"
    folder.mkdir()
    (file := folder / f"{TABLE}{name}").write_bytes(content)
    assert select(folder) == select(file) == CLEAN


@pytest.mark.parametrize(
    "parts",
    [
        ["{}-000000000000.json.gz", "{}-000000000001.json.gz", "{}-000000000002.json.gz"],
        ["{}000000000000.parquet", "{}000000000001.snappy.parquet", "{}000000000002.json"],
        ["{}_part1.parquet", "{}.part2.parquet", "{}-c.parquet"],
        ["{}/000000000000.parquet", "{}/data-1.parquet", "{}/more.json"],
    ],
)
def test_parts_make_one_table(tmp_path, parts):
    for part, row in zip(parts, ROWS, strict=True):
        path = tmp_path / part.format(TABLE)
        write_table(path.parent, path.name, [row])
    (path.parent / "_SUCCESS").touch()
    (path.parent / f"{TABLE}-000000000009.json").touch()
    assert names(tmp_path) == [TABLE]
    assert select(tmp_path) == CLEAN


def test_gzipped_parquet(tmp_path):
    content = write_table(tmp_path / "plain", TABLE, ROWS).read_bytes()
    (tmp_path / f"{TABLE}.parquet.gz").write_bytes(gzip.compress(content))
    assert select(tmp_path) == CLEAN


def test_other_files_and_copies_are_ignored(tmp_path):
    write_table(tmp_path, TABLE, ROWS)
    others = [" (1).parquet", "_backup.json", ".parquet.crc", ".parquet.tmp", ".csv"]
    for name in ["notes.txt", ".DS_Store", f"._{TABLE}.parquet", "users_20260901.json", *(TABLE + o for o in others)]:
        (tmp_path / name).write_text("junk")
    assert names(tmp_path) == [TABLE]
    assert select(tmp_path) == CLEAN


@pytest.mark.parametrize("twin", [".json.gz", ".parquet", "-000000000000.json", "/0.json"])
def test_a_table_kept_twice_is_refused(tmp_path, twin):
    write_table(tmp_path, f"{TABLE}.json", ROWS)
    path = tmp_path / f"{TABLE}{twin}"
    write_table(path.parent, path.name, ROWS)
    with pytest.raises(UsageError, match=f"both hold {TABLE}"):
        names(tmp_path)


@pytest.mark.parametrize("name", ["_20260930.json", " (1).json"])
def test_a_misnamed_table_is_not_passed_over(tmp_path, name):
    write_table(tmp_path, TABLE + name, ROWS)
    with pytest.raises(UsageError, match="not clear whether"):
        names(tmp_path)


def test_old_and_odd_schemas_read_as_todays(tmp_path):
    parquet(
        tmp_path / f"{TABLE}-0.parquet",
        "SELECT DATE '2026-09-01' AS event_date, make_timestamp(1) AS EVENT_TIMESTAMP, 7 AS stream_id, NULL AS geo, "
        "{'analytics_storage': 1} AS privacy_info, {'unheard_of': 1} AS device, "
        "[{'key': 'ga_session_id', 'value': {'int_value': '5'}}] AS event_params",
    )
    parquet(tmp_path / f"{TABLE}-1.parquet", "SELECT '2' AS event_timestamp, {'category': 'tv'} AS device")
    columns = f"event_date, event_timestamp, stream_id, privacy_info.analytics_storage, device.category, {SESSION}"
    assert select(tmp_path, f"{columns}, geo.country, ecommerce.transaction_id") == [
        ("20260901", 1, "7", "1", None, 5, None, None),
        (None, 2, None, None, "tv", None, None, None),
    ]


@pytest.mark.parametrize("name", ["all.parquet", "all.json.gz", "events_20260901.json"])
def test_one_file_is_split_by_event_date(tmp_path, name):
    file = write_table(tmp_path, name, [event("2026-09-03T01:00Z"), *ROWS])
    assert names(file) == [TABLE, "events_20260903"]
    assert select(file) == CLEAN
    assert described(file).rows == 3
    assert select(file, "_TABLE_SUFFIX", "events_*") == [("20260901",)] * 3 + [("20260903",)]


def test_one_file_named_as_an_intraday_table_is_that_table(tmp_path):
    assert names(write_table(tmp_path, "events_intraday_20260901", ROWS)) == ["events_intraday_20260901"]


def test_one_file_needs_a_date_on_every_row(tmp_path):
    with pytest.raises(UsageError, match="no event_date"):
        names(write_table(tmp_path, "all.json", [*ROWS, ROWS[0] | {"event_date": None}]))


def test_tables_with_no_rows(tmp_path):
    write_table(tmp_path, TABLE, [])
    (tmp_path / "events_20260902.json").write_text("[]")
    assert select(tmp_path, table="events_*") == []


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "it is empty"),
        (gzip.compress(b"\n"), "it is empty"),
        (LINES[:-20].encode(), "cut short near line"),
        (ARRAY[: ARRAY.rindex("  {\n    ")].encode(), "cut short"),
        (gzip.compress(LINES.encode())[:-12], "cut short"),
        (LINES.encode("utf-16")[:-9], "cut short"),
        (LINES.encode("cp1252"), "UTF-8"),
        (b"PAR1" + SECRET.encode() * 9, "damaged or cut short"),
        (f"event_timestamp,user\n1,{SECRET}\n".encode(), "neither Parquet nor JSON"),
        (json.dumps({"rows": ROWS}).encode(), "not a GA4 export"),
        (json.dumps([SECRET]).encode(), "not of its column's type"),
        (f'{LINES}{{"event_timestamp": "{SECRET}"}}'.encode(), "near line 4 is not of its column's type"),
        (f"Waiting on bqjob_r1 ... (0s) Current status: DONE\n{ARRAY}".encode(), "neither Parquet nor JSON"),
        (b'{"event_timestamp": 1, "x": ' + b"[" * 100_000, "cut short"),
        (b'{"event_timestamp": 1, "x": "' + b"x" * 40 * 2**20 + b'"}', "over 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_its_rows_are_not_quoted(tmp_path, content, why):
    write_table(tmp_path, "events_20260831", ROWS)
    (tmp_path / f"{TABLE}.json").write_bytes(content)
    with pytest.raises(UsageError) as caught:
        select(tmp_path, table="events_*")
    assert f"{TABLE}.json" in caught.value.cause and why in caught.value.cause
    assert SECRET not in str(caught.value) and str(caught.value).count("\n") == 1


def test_the_part_with_a_wrong_value_is_the_one_named(tmp_path):
    parquet(tmp_path / f"{TABLE}-0.parquet", "SELECT '1' AS event_timestamp")
    parquet(tmp_path / f"{TABLE}-1.parquet", f"SELECT '{SECRET}' AS event_timestamp")
    with pytest.raises(UsageError, match=r"-1\.parquet: a value is not of its column's type"):
        select(tmp_path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.sampled_from(["parquet", "array", "gzip"]), st.floats(0, 0.999))
def test_no_cut_goes_unnoticed(tmp_path, kind, kept):
    whole = {"array": ARRAY.encode(), "gzip": gzip.compress(LINES.encode())}.get(kind)
    whole = whole or write_table(tmp_path / "whole", TABLE, ROWS).read_bytes()
    (tmp_path / f"{TABLE}.json").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(UsageError):
        select(tmp_path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.sampled_from([b"", b"{", b"[", b"PAR1", b"\x1f\x8b", codecs.BOM_UTF16_LE, LINES.encode()]), st.binary())
def test_any_bytes_are_read_or_refused(tmp_path, start, rest):
    (tmp_path / f"{TABLE}.json").write_bytes(start + rest)
    try:
        rows = select(tmp_path)
    except GapwatchError as error:
        assert f"{TABLE}.json" in error.cause
    else:
        assert [row for row in rows if row[0]] in ([], CLEAN)


def test_modified_at_changes_with_any_part(tmp_path):
    first, second = (write_table(tmp_path, f"{TABLE}-{part}", ROWS) for part in range(2))
    seen = [described(tmp_path), described(tmp_path)]
    os.utime(write_table(tmp_path, first.name, ROWS[:1]), (1, 1))
    seen.append(described(tmp_path))
    first.unlink()
    seen.append(described(tmp_path))
    assert [table.rows for table in seen] == [6, 6, 4, 3]
    assert len({table.modified_at for table in seen}) == 3
    assert abs(seen[0].modified_at.timestamp() - second.stat().st_mtime) < 1


def test_what_is_not_there_is_not_found(tmp_path):
    with pytest.raises(NotFoundError, match="no file or folder"):
        names(tmp_path / "typo")
    with pytest.raises(NotFoundError, match=TABLE):
        select(tmp_path)


def test_many_properties_at_once(tmp_path):
    for index in range(12):
        write_table(tmp_path / str(index), f"{TABLE}.json", ROWS * index or ROWS[:1])
    with ThreadPoolExecutor(12) as pool:
        counts = list(pool.map(lambda index: len(select(tmp_path / str(index) / f"{TABLE}.json")), range(12)))
    assert counts == [1, *range(3, 36, 3)]


def test_a_query_that_is_left_running_does_not_spoil_the_exit_code():
    script = """
import threading, time
from gapwatch.warehouse.local.database import session

def endless():
    with session() as cursor:
        started.set()
        cursor.execute("SELECT max(hash(range)) FROM range(1000000000000)")

threading.excepthook = lambda _: None
started = threading.Event()
threading.Thread(target=endless, daemon=True).start()
started.wait()
time.sleep(0.1)
raise SystemExit(3)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 3
