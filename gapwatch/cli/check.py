"""`gapwatch check`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format
from gapwatch.core.verdict import Verdict

app = typer.Typer()


@app.command(epilog="Example: gapwatch check --dry-run")
def check(
    names: options.Names = None,
    dry_run: options.DryRunOption = False,
    fail_on_incident: Annotated[
        bool, typer.Option("--fail-on-incident", help="For CI: exit with 0 only if all is healthy.")
    ] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", help="For cron: print only errors, and alerts that have no destination.")
    ] = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Detect, classify and alert: the job for cron."""
    from gapwatch.check import output as view
    from gapwatch.check.run import check
    from gapwatch.config.root import select

    config, now = options.load_config(config_file), datetime.now(UTC)
    entries, show = select(config.watched, names), output.remarks(output_format)
    with output.progress("Checking") as progress:
        run = check(config, entries, now, show, dry_run=dry_run, progress=progress)
    if output_format is Format.JSON:
        output.print_json(view.document(run.checked, now))
    elif not quiet:
        view.print_summary(run.checked)
    assessments = [checked.assessment for checked in run.checked]
    for assessment in assessments:
        if assessment.error:
            log.error("%s: %s", assessment.name, assessment.error)
        else:
            log.info("%s: %s", assessment.name, assessment.verdict)
    verdicts = {assessment.verdict for assessment in assessments}
    if run.failed or (fail_on_incident and Verdict.UNKNOWN in verdicts):
        raise typer.Exit(output.EXIT_INCOMPLETE)
    if fail_on_incident and any(verdict.is_incident for verdict in verdicts):
        raise typer.Exit(output.EXIT_INCIDENT)
