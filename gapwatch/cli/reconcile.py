"""`gapwatch reconcile`: which orders does GA4 lack?"""

from datetime import UTC, datetime

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import RowsFormat

app = typer.Typer()


@app.command(epilog="Example: gapwatch reconcile acme --from 2026-09-01T14:00 --to 2026-09-01T17:30")
def reconcile(
    names: options.Names = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    incident: options.IncidentOption = None,
    output_format: options.RowsFormatOption = RowsFormat.TABLE,
    config_file: options.ConfigOption = None,
) -> None:
    """Find the orders that GA4 lacks, and the revenue they are worth.

    For several properties, it gives a row for each shop and currency.
    """
    from gapwatch.reconcile.outcomes import reconcile_incident, reconcile_properties
    from gapwatch.reconcile.output import report_month_end, report_one

    options.require_window(start, end, incident)
    config, now = options.load_config(config_file), datetime.now(UTC)
    with output.progress("Reconciling") as progress:
        if incident:
            outcomes = [reconcile_incident(config, incident, names, now, progress)]
        else:
            outcomes = reconcile_properties(config, names, str(start), str(end), now, progress)
    if len(outcomes) == 1:
        report_one(outcomes[0], output_format)
    else:
        report_month_end(outcomes, output_format)
    errors = [(outcome.name, error) for outcome in outcomes for error in outcome.errors]
    for name, error in errors:
        log.error("%s: %s", name, error)
    if errors:
        raise typer.Exit(output.EXIT_INCOMPLETE)
