"""The real program, on a terminal and in a pipe."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.core.terminal import wrapped
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.events import event, write_table
from tests.fakes.server import HANG

PROGRAM = (sys.executable, "-m", "gapwatch")
DAY = ("realtime", "--date", "2026-01-05")
COUNTRY = "Türkiye 日本"


@pytest.fixture
def export(configure, tmp_path):
    write_table(tmp_path / "export", "events_20260105", [event("2026-01-05T09:00", geo={"country": COUNTRY})])
    configure(properties=[{"name": "acme", "path": "export", "timezone": "UTC"}])


def piped(*args, **variables):
    return subprocess.run([*PROGRAM, *args], capture_output=True, env=os.environ | variables, check=False)


def on_terminal(*command, interrupt_at=None, **variables):
    """The exit code, and all that was written."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"} | variables
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
                if interrupt_at and interrupt_at():
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
    os.close(ours)
    return process.returncode, shown.decode()


def test_another_encoding_gets_a_plain_chart_with_no_padding_and_whole_data(export):
    ran = piped(*DAY, PYTHONIOENCODING="ascii")
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert b"Turkiye ??" in ran.stdout
    assert b"#" in ran.stdout
    assert not re.search(rb" \n|\x1b", ran.stdout)
    assert COUNTRY.encode() in piped(*DAY, "--format", "csv", PYTHONIOENCODING="cp1252").stdout


def test_a_reader_that_leaves_is_neither_a_traceback_nor_an_incident(export):
    with subprocess.Popen([*PROGRAM, *DAY], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_no_color_leaves_no_colour(export):
    code, shown = on_terminal(*PROGRAM, *DAY, NO_COLOR="1")
    assert (code, "Top countries" in shown) == (0, True)
    assert not re.search(r"\x1b\[[\d;]*[39]\dm", shown)


def test_ctrl_c_ends_a_wait_and_gives_the_cursor_back(configure, tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as bigquery:
        bigquery.always = HANG
        configure(endpoints={"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.analytics_1"}])
        code, shown = on_terminal(*PROGRAM, "check", interrupt_at=lambda: bigquery.requests)
    assert (code, "Checking" in shown, "Traceback" in shown) == (130, True, False)
    assert re.findall(r"\x1b\[\?25([hl])", shown)[-1] == "h"


def test_a_line_printed_during_progress_replaces_the_bar():
    script = "from gapwatch.core import output\nwith output.progress('Working'): output.say('A line')"
    before, after = on_terminal(sys.executable, "-c", script)[1].split("A line\r\n")
    assert before.endswith("\x1b[2K")
    assert "Working" in after


def test_a_bug_shows_its_place_but_not_its_message():
    script = (
        "from gapwatch.cli import app\n"
        "@app.app.command()\n"
        "def fail(): raise KeyError('https://hooks.example/s3cret')\n"
        "app.main()"
    )
    ran = subprocess.run([sys.executable, "-c", script, "fail"], capture_output=True, text=True, check=False)
    assert (ran.returncode, "s3cret" in ran.stdout + ran.stderr) == (3, False)
    assert re.match(r"(?s)Unexpected KeyError.*<string>:3", ran.stderr)


@given(st.text("ab -", max_size=60), st.integers(10, 60))
def test_wrapping_never_breaks_a_command_or_loses_a_word(prose, width):
    command = "`gapwatch reconcile acme --from 2026-09-01`"
    text = f"{prose} {command} {prose}"
    assert command in wrapped(text, width)
    assert wrapped(text, width).split() == text.split()
