"""What holds for every command."""

import json
import re
from collections import defaultdict

import pytest

from docs.write_reference import commands
from tests.fakes.events import event, write_table
from tests.fakes.shop import NOW

COMMANDS = dict(commands())


@pytest.mark.parametrize("path", COMMANDS)
def test_each_help_is_plain_fits_the_terminal_and_ends_with_a_whole_example(gapwatch, path):
    text = gapwatch(*path.split()[1:], "--help", code=0).out
    assert text.splitlines()[-1].startswith(f"Example: {path}")
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"\[\[|[{}]|<(str|int|path|list)", text)


def test_an_option_has_one_meaning():
    meanings = defaultdict(set)
    for path, command in COMMANDS.items():
        for option in command.params if path != "gapwatch init" else ():
            meanings[option.opts[0]].add(option.help)
    assert {name for name, found in meanings.items() if name.startswith("-") and len(found) > 1} == {
        "--all",
        "--format",
        "--write",
    }


@pytest.mark.parametrize(
    "line",
    [
        "--log-format json -c none.yaml silence list",
        "silence list --config=none.yaml --log-format=json",
        "--config none.yaml silence --log-format json list",
    ],
)
def test_the_config_and_log_format_may_go_anywhere(gapwatch, line):
    logged = json.loads(gapwatch(*line.split(), code=2).err)
    assert (logged["severity"], logged["message"].splitlines()[0]) == ("ERROR", "There is no config at none.yaml.")


@pytest.mark.parametrize("command", ["diagnose", "realtime"])
def test_a_name_labels_an_export_that_has_no_config(gapwatch, tmp_path, command):
    write_table(tmp_path / "export", "events_intraday_20260915", [event(NOW)])
    assert gapwatch(command, "acme", "--path", "export", "--timezone", "UTC", at=NOW).out.startswith("acme: ")


@pytest.mark.parametrize(("line", "offered"), [("diagnose a", ["acme", "apps"]), ("sql render -p b", ["bakery"])])
def test_the_shell_completes_names(gapwatch, configure, monkeypatch, line, offered):
    monkeypatch.setenv("_ROOT_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"root {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert gapwatch(code=0).out.split() == []
    configure(properties=[{"name": name, "dataset": "p.analytics_1"} for name in ("acme", "apps", "bakery")])
    assert gapwatch(code=0).out.split() == offered
