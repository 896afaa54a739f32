"""What any command may be given, and what any may leave behind."""

import gzip
import json
import os

import pytest

from gapwatch.core.time import to_micros
from tests.fakes.events import event, write_table
from tests.fakes.shop import NOW, make_shop

ROW = json.dumps({"event_timestamp": to_micros(NOW), "event_name": "page_view"})


@pytest.fixture(scope="module")
def blanks():
    """Unpacks to 3 GB."""
    return gzip.compress(b"\n" * 10**7) * 300


@pytest.mark.parametrize("start", [b"[", f"{ROW}\n".encode(), b"PAR1", "[".encode("utf-16")])
def test_an_export_that_unpacks_without_end_is_refused(gapwatch, tmp_path, blanks, start):
    (tmp_path / "events_20260915.json.gz").write_bytes(gzip.compress(start) + blanks)
    assert "over 300 times its size" in " ".join(gapwatch("diagnose", "--path", ".", at=NOW, code=2).err.split())


def test_so_is_a_log(gapwatch, configure, tmp_path, blanks):
    write_table(tmp_path / "export", "events_20260914", [event("2026-09-14T10:00Z")])
    entry = {"timestamp": "2026-09-14T10:00:00Z", "httpRequest": {"requestUrl": "https://tags.example/healthy"}}
    (tmp_path / "log.gz").write_bytes(gzip.compress(json.dumps(entry).encode()) + blanks)
    configure(
        properties=[
            {"name": "acme", "path": "export", "timezone": "UTC", "measurement_id": "G-A", "sgtm": {"file": "log.gz"}}
        ]
    )
    ran = gapwatch("recover", "acme", "--from", "2026-09-14", "--to", "2026-09-15", at=NOW)
    assert ran.code in (2, 3) and "over 300 times its size" in " ".join(ran.err.split())


def test_csv_output_cannot_redraw_a_terminal(gapwatch, tmp_path):
    write_table(tmp_path / "export", "events_20260914", [event("2026-09-14T10:00Z", "\t=1\x1b[2J\x9b\r")])
    out = gapwatch(
        "sql", "run", "event_names", "--path", "export", "--timezone", "UTC", "--format", "csv", at=NOW, code=0
    ).out
    assert "'\ufffd=1\ufffd[2J\ufffd\ufffd" in out


def test_state_and_cache_are_kept_from_other_users_even_if_an_older_release_left_them_open(
    gapwatch, configure, tmp_path
):
    shop = make_shop(tmp_path / "export", days=1)
    shop.publish(NOW)
    configure(properties=[{"name": "acme", "path": "export"}])
    files = [tmp_path / "gapwatch.db", tmp_path / "gapwatch.db.cache"]
    usual = os.umask(0o022)
    try:
        assert "acme" not in gapwatch("check", "--quiet", at=NOW, code=0).out
        assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]
        for file in files:
            file.chmod(0o664)
        gapwatch("check", at=NOW.replace(minute=5), code=0)
        assert [file.stat().st_mode & 0o777 for file in files] == [0o660, 0o660]
    finally:
        os.umask(usual)
