"""`gapwatch status`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format
from gapwatch.core.text import counted
from gapwatch.core.time import parse_duration

app = typer.Typer()


@app.command(epilog="Example: gapwatch status --html status.html")
def status(
    names: options.Names = None,
    days: Annotated[int, typer.Option(metavar="N", min=1, max=90, help="How many days to look at.")] = 7,
    html: options.HtmlOption = None,
    send: Annotated[bool, typer.Option("--send", help="Post it as a digest. A pager gets none.")] = False,
    checked_within: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="An older check is `unknown`. Default: 2h, or 26h if daily only."),
    ] = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Review every property's last days, worst first, at no cost."""
    from gapwatch.config.root import select
    from gapwatch.status.run import review

    within = None if checked_within is None else parse_duration(checked_within)
    config = options.load_config(config_file)
    found = review(config, select(config.watched, names), days, datetime.now(UTC), within)
    sent: list[str] = []
    failures: list[str] = []
    if send:
        from gapwatch.status import digest

        with output.progress("Sending the digest"):
            sent, failures = digest.send(config, found)
    if output_format is Format.JSON:
        from gapwatch.status.public_json import document

        output.print_json(document(found) | ({"sent_to": sent} if send else {}))
    else:
        from gapwatch.status.output import print_review

        print_review(found)
        if sent:
            output.say(f"Sent the digest to {counted(len(sent), 'destination')}.")
    for failure in failures:
        log.error("%s", failure)
    if html:
        from gapwatch.status.page import page

        output.write_page(html, lambda: page(found), output_format)
    if failures:
        raise typer.Exit(output.EXIT_INCOMPLETE)
