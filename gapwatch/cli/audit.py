"""`gapwatch audit`."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import GapwatchError
from gapwatch.core.logs import log
from gapwatch.core.output import Format

app = typer.Typer()


@app.command(epilog="Example: gapwatch audit acme --html audit.html")
def audit(
    names: options.Names = None,
    days: Annotated[int, typer.Option(metavar="N", min=1, max=90, help="How many days to look at.")] = 7,
    html: options.HtmlOption = None,
    with_sql: Annotated[bool, typer.Option("--sql", help="Print the query that shows each fault.")] = False,
    dry_run: options.DryRunOption = False,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Find what is wrong with the set-up as it stands."""
    from gapwatch.audit import output as view
    from gapwatch.audit.run import audit_all
    from gapwatch.config.root import select
    from gapwatch.findings.standing import Grade

    config = options.load_config(config_file, dataset, path, timezone, names[0] if names else None)
    entries, tell = select(config.properties, names), output.remarks(output_format)
    with output.progress("Reading the export") as progress:
        now = datetime.now(UTC)
        audited = audit_all(
            config, entries, days, now, lambda plans: tell(view.price(plans)), dry_run=dry_run, progress=progress
        )
    if output_format is Format.JSON:
        output.print_json(view.document(audited))

    errors = [(one.name, one.error) for one in audited if one.error]
    for one in audited:
        if one.audit and output_format is Format.TABLE:
            output.say()
            view.print_audit(one, with_sql=with_sql)
    for one, file in zip(audited, view.page_paths(html, [one.name for one in audited]) if html else (), strict=False):
        try:
            if one.audit:
                output.write_page(file, partial(view.page, one), output_format)
        except GapwatchError as error:
            errors.append((one.name, error))
    for name, failure in errors:
        log.error("%s: %s", name, failure)
    if errors:
        raise typer.Exit(output.EXIT_INCOMPLETE)
    if any(one.audit and one.audit.graded(Grade.FAIL) for one in audited):
        raise typer.Exit(output.EXIT_INCIDENT)
