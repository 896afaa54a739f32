"""`gapwatch incidents report`, `annotate` and `export`."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import GapwatchError
from gapwatch.core.logs import log
from gapwatch.core.output import Format

app = typer.Typer()


class ReportFormat(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    JSON = "json"


class ExportFormat(StrEnum):
    CSV = "csv"
    JSON = "json"


@app.command(epilog="Example: gapwatch incidents report k7m2qd --for-client --html report.html")
def report(
    incident_id: options.IncidentId,
    html: options.HtmlOption = None,
    for_client: Annotated[
        bool, typer.Option("--for-client", help="The copy to send: no notes, owner, texts, checklist or queries.")
    ] = False,
    output_format: Annotated[
        ReportFormat,
        typer.Option("--format", case_sensitive=False, help="`html` writes incident-ID.html. The others are printed."),
    ] = ReportFormat.HTML,
    config_file: options.ConfigOption = None,
) -> None:
    """Write an incident's report, with texts to paste to the client."""
    from gapwatch.reports import document
    from gapwatch.reports.run import load_report_data, texts_to_paste

    config = options.load_config(config_file)
    report = load_report_data(config, incident_id, datetime.now(UTC), for_client=for_client)
    texts = None if for_client else texts_to_paste(config, report)
    if output_format is ReportFormat.MARKDOWN:
        output.data_stream().write(document.markdown(report, texts))
    elif output_format is ReportFormat.JSON:
        output.print_json(document.as_json(report, texts))
    else:
        html = html or Path(f"incident-{report.incident.id}.html")
    if html:
        output.write_page(html, lambda: document.page(report, texts), output_format)
        if not for_client:
            log.warning("It ends with your working notes. For a copy to send, add --for-client.")


@app.command(epilog="Example: gapwatch incidents annotate k7m2qd")
def annotate(
    incident_id: options.IncidentId,
    dry_run: options.DryRunOption = False,
    output_format: options.FormatOption = Format.TABLE,
    config_file: options.ConfigOption = None,
) -> None:
    """Mark an incident's days on GA4's own charts, once only."""
    from gapwatch.reports import run as incident_report

    config = options.load_config(config_file)
    with output.progress("Asking GA4"):
        annotation, is_new = incident_report.annotate(config, incident_id, datetime.now(UTC), dry_run=dry_run)
    status = "exists" if not is_new else "planned" if dry_run else "added"
    if output_format is Format.JSON:
        shown = ("title", "description", "first_day", "last_day")
        output.print_json({"status": status} | {name: getattr(annotation, name) for name in shown})
    elif is_new:
        days = " to ".join(map(str, dict.fromkeys((annotation.first_day, annotation.last_day))))
        output.say(f"{'Would add' if dry_run else 'Added'} an annotation for {days}:")
        output.say(f"{annotation.title}\n{annotation.description}")
    else:
        output.say("This incident already has its annotation. Nothing was added.")


@app.command(epilog="Example: gapwatch incidents export > incidents.csv")
def export(
    names: options.Names = None,
    write: Annotated[
        bool, typer.Option("--write", help="Overwrite each property's table of incidents, for dashboards.")
    ] = False,
    output_format: Annotated[
        ExportFormat, typer.Option("--format", case_sensitive=False, help="How to print the result.")
    ] = ExportFormat.CSV,
    config_file: options.ConfigOption = None,
) -> None:
    """Print the incidents as CSV, or write them to a table."""
    from gapwatch.config.root import select
    from gapwatch.incidents import records
    from gapwatch.reports import export as incident_export

    config, now = options.load_config(config_file), datetime.now(UTC)
    found = records.history(config, names)
    entries = select(config.properties, names) if write else []
    written = []
    with output.progress("Writing") as progress:
        for done, entry in enumerate(entries):
            progress(f"Writing {entry.name}", done, len(entries))
            try:
                written.append(incident_export.write_incident_days(config, entry, found, now))
            except GapwatchError as error:
                log.error("%s: %s", entry.name, error)
    rows = incident_export.team_rows(config, found, now)
    if output_format is ExportFormat.JSON:
        output.print_json({"incidents": list(rows), "written_to": written})
    elif write:
        for table in written:
            output.say(f"Wrote {table}.")
    else:
        output.print_csv(incident_export.HEADER, map(incident_export.cells, rows))
    if len(written) < len(entries):
        raise typer.Exit(output.EXIT_INCOMPLETE)
