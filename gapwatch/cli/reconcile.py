"""`gapwatch reconcile`: which orders does GA4 lack?"""

from datetime import UTC, datetime

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import UsageError
from gapwatch.core.logs import log
from gapwatch.core.output import RowsFormat

app = typer.Typer()


@app.command(epilog="Example: gapwatch reconcile acme --from 2026-09-01T14:00 --to 2026-09-01T17:30")
def reconcile(
    names: options.Names = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    incident: options.IncidentOption = None,
    html: options.HtmlOption = None,
    output_format: options.RowsFormatOption = RowsFormat.TABLE,
    config_file: options.ConfigOption = None,
) -> None:
    """Find the orders that GA4 lacks, and why its revenue differs from the shop's.

    For several properties, it gives a row for each shop and currency.
    """
    from gapwatch.reconcile.outcomes import properties_with_orders, reconcile_incident, reconcile_properties
    from gapwatch.reconcile.output import report_month_end, report_one

    options.require_window(start, end, incident)
    config, now = options.load_config(config_file), datetime.now(UTC)
    if html and not incident and len(properties_with_orders(config, names)) > 1:
        raise UsageError("--html makes one client's page, and several properties have orders.", "Name one.")
    with output.progress("Reconciling") as progress:
        if incident:
            outcomes = [reconcile_incident(config, incident, names, now, progress)]
        else:
            outcomes = reconcile_properties(config, names, str(start), str(end), now, progress)
    if len(outcomes) == 1:
        report_one(outcomes[0], output_format)
    else:
        report_month_end(outcomes, output_format)
    if html and (result := outcomes[0].result) and (explanation := outcomes[0].explanation):
        from gapwatch.reconcile.page import page

        output.write_page(html, lambda: page(result, explanation, now), output_format)
    errors = [(outcome.name, error) for outcome in outcomes for error in outcome.errors]
    for name, error in errors:
        log.error("%s: %s", name, error)
    if errors:
        raise typer.Exit(output.EXIT_INCOMPLETE)
