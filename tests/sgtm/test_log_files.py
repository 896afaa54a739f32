"""Log files as people save them, whole or damaged."""

import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.core.errors import UsageError
from gapwatch.core.progress import unreported
from gapwatch.core.time import DAY
from gapwatch.sgtm.log_file import LogFile
from tests.fakes.sgtm import START, hit, logger_entry, minute, request_entry, write_log

# Several chunks' worth, with brackets and accents in the text.
ENTRIES = [request_entry(minute(0, 11 * n), hit(dt="x" * 500) + "&é=},{[") for n in range(320)]
URLS = [entry["httpRequest"]["requestUrl"] for entry in ENTRIES]
LAYOUTS = {
    "gcloud": lambda entries: json.dumps(entries, indent=2, ensure_ascii=False) + "\n",
    "one line": json.dumps,
    "lines": lambda entries: "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries),
    "jq": lambda entries: "\n".join(json.dumps(entry, indent=2) for entry in entries),
}


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.json")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        file = LogFile(path, unreported)
        return [request.url for request in file], [warning.text for warning in file.warnings]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_layout_and_encoding_gives_the_same(layout, encoding, pack):
    assert read(pack(LAYOUTS[layout](ENTRIES).replace("\n", "\r\n").encode(encoding))) == (URLS, [])


def test_files_joined_together_and_the_apis_own_pages_are_read():
    parts = [LAYOUTS["gcloud"](ENTRIES[:3]), "[]", json.dumps({"entries": ENTRIES[3:6]}), LAYOUTS["lines"](ENTRIES[6:])]
    assert read("\n\n".join(parts).encode("utf-8-sig")) == (URLS, [])


@pytest.mark.parametrize("status", ["503", 503.0])
def test_a_sinks_rows_saved_from_the_console_are_read(read_logs, tmp_path, status):
    entry = request_entry(START, hit(), status=status) | {"timestamp": "2026-09-01 14:05:00.123456 UTC"}
    events, traffic = read_logs({"file": write_log(tmp_path / "rows.json", [entry])})
    assert (len(events), traffic.server_errors) == (1, 1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("damage", ['"oops', "[" * 100_000, '"' + "x" * 3_000_000 + '"'], ids=["quote", "deep", "long"])
def test_a_broken_entry_is_reported_and_all_the_others_are_kept(layout, damage):
    spoiled = logger_entry(START, event={"items": [{"a": 1}, {"b": 2}], "zone": "DAMAGE"})
    text = LAYOUTS[layout]([*ENTRIES[:100], spoiled, *ENTRIES[100:]])
    urls, (warning,) = read(text.replace('"DAMAGE"', damage))
    line = text[: text.rindex("{", 0, text.index(f'"insertId": "{spoiled["insertId"]}"'))].count("\n") + 1
    assert urls == URLS
    assert f"skipped 1 broken entry, the first at line {line:,}." in warning


def test_stray_lines_and_entries_without_a_time_are_counted():
    lines = LAYOUTS["lines"](ENTRIES[:3]).splitlines()
    text = "\n".join(["WARNING: an update is available", lines[0], lines[1][:90], lines[1], '{"a": 1}', "7", lines[2]])
    urls, (warning,) = read(text)
    assert urls == URLS[:3]
    assert "skipped 4 broken entries, the first at line 1." in warning


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_that_ends_early_keeps_its_whole_entries(layout):
    urls, warnings = read(LAYOUTS[layout](ENTRIES)[:-100])
    assert urls == URLS[:-1]
    assert "ends early" in warnings[-1]


def test_an_array_or_an_archive_that_is_never_closed_ends_early():
    for content in (json.dumps(ENTRIES)[:-1], gzip.compress(LAYOUTS["lines"](ENTRIES).encode())[:-8]):
        urls, (warning,) = read(content)
        assert urls == URLS
        assert "ends early" in warning


@pytest.mark.parametrize(
    "content",
    [
        "---\nhttpRequest:\n  requestMethod: GET\n",
        "insertId,timestamp\n1,2026-09-01\n",
        b"PK\x03\x04\xff\xfe",
        '{"timestamp":' * 1_000_000,
        "[" * 10_000_000,
        gzip.compress(b" " * 50_000_000, 1),
    ],
    ids=["yaml", "csv", "zip", "deep objects", "deep arrays", "bomb"],
)
def test_what_is_no_log_is_refused_with_the_fix(content):
    with pytest.raises(UsageError, match="--format=json"):
        read(content)


@pytest.mark.parametrize("content", ["", "[]\n"])
def test_an_empty_log_has_no_entries(content):
    assert read(content) == ([], [])


def test_a_missing_file_is_named(read_logs):
    with pytest.raises(UsageError, match=r"Cannot read .*nowhere\.json"):
        read_logs({"file": "nowhere.json"})


@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 5000), st.integers(0, 300), st.binary(max_size=8))
def test_damage_anywhere_costs_only_the_entries_that_it_touches(layout, start, length, junk):
    content = LAYOUTS[layout](ENTRIES[:8]).encode()
    start += 4
    urls, _ = read(content[:start] + junk + content[start + length :])
    assert len(set(urls) & set(URLS)) >= 6


@pytest.mark.parametrize(
    ("entries", "age", "words"),
    [
        (ENTRIES, 1, None),
        (ENTRIES, 40, None),
        (ENTRIES[150:], 1, "may be cut short"),
        (ENTRIES[:150], 1, "may be cut short"),
        (ENTRIES[20:], 1, "--limit"),
        (ENTRIES[19:], 1, None),
        (ENTRIES[19:], 40, "30 days"),
        ([], 1, "request logging is often turned off"),
    ],
    ids=lambda value: str(len(value)) if isinstance(value, list) else None,
)
def test_logs_that_may_not_cover_the_window_bring_a_warning(read_logs, tmp_path, entries, age, words):
    _, traffic = read_logs({"file": write_log(tmp_path / "log.json", entries)}, now=START + age * DAY)
    assert [words in warning.text for warning in traffic.warnings] == ([True] if words else [])
