"""`gapwatch demo`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gapwatch.core import output

app = typer.Typer()


@app.command(epilog="Example: gapwatch demo")
def demo(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to leave its files.")] = Path("gapwatch-demo"),
) -> None:
    """Play the three failure modes on a made-up shop."""
    from gapwatch.demo.scenario import set_up_scenario
    from gapwatch.demo.story import Story

    now = datetime.now(UTC)
    with output.progress("Making up a shop"):
        scenario = set_up_scenario(folder, now)
        scenario.shop.publish(scenario.at(6, "13:00"))
    Story(scenario, now).play()
