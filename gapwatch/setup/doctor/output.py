"""What `doctor` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from rich.table import Table
from rich.text import Text

from gapwatch.core import terminal
from gapwatch.core.output import draw, say
from gapwatch.core.text import counted, printable
from gapwatch.setup.doctor.result import ProbeResult, Status

STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def document(shared: Sequence[ProbeResult], own: Mapping[str, Sequence[ProbeResult]]) -> dict[str, object]:
    properties = [{"name": name, "tests": list(map(asdict, results))} for name, results in own.items()]
    return {"tests": list(map(asdict, shared)), "properties": properties}


def print_results(shared: Sequence[ProbeResult], own: Mapping[str, Sequence[ProbeResult]]) -> None:
    for name, results in (("Set-up", shared), *own.items()):
        table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for result in results:
            table.add_row(
                Text(result.status.ljust(4), STYLES[result.status]), result.test.ljust(10), printable(result.detail)
            )
        say(name, "bold")
        draw(table, "", width=terminal.prose_width())


def print_total(statuses: Sequence[Status]) -> None:
    failed, warned = statuses.count(Status.FAIL), statuses.count(Status.WARN)
    say(f"{counted(len(statuses), 'test')}: {failed} failed, {counted(warned, 'warning')}.", "bold")
