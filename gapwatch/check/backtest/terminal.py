"""What `backtest` prints."""

from gapwatch.cli import output
from gapwatch.cli.options import Format
from gapwatch.monitor.replay import Backtest
from gapwatch.render import backtest as render


def report_alerts(result: Backtest, output_format: Format) -> None:
    if output_format is Format.JSON:
        output.print_json(render.document(result))
        return
    output.say(f"{result.name}: {render.summary(result)}.", "bold")
    if result.alerts:
        output.print_table(render.HEADER, render.rows(result), right=render.NUMBERS)
        output.say(render.legend(result), "dim")
    for note in result.notes:
        output.say(note, "dim")
