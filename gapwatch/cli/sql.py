"""`gapwatch sql`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.output import Format, RowsFormat

if TYPE_CHECKING:
    from gapwatch.config.root import Config
    from gapwatch.setup.sql.run import Entry

app = typer.Typer()
sql = typer.Typer(no_args_is_help=True)
app.add_typer(
    sql, name="sql", help="Print, price or run gapwatch's queries.", epilog="Example: gapwatch sql run hourly_volume"
)


def _moment(config: "Config", entry: "Entry", at: str | None) -> datetime:
    from gapwatch.ga4.connect import moment_of

    now = datetime.now(UTC).replace(microsecond=0)
    return moment_of(config, entry, at, now) if at else now


@sql.command(epilog="Example: gapwatch sql render hourly_volume --property acme")
def render(
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="A query's name. Default: all.")] = None,
    name: options.PropertyOption = None,
    at: options.AtOption = None,
    config_file: options.ConfigOption = None,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Print queries, ready for the BigQuery console."""
    from gapwatch.setup.sql.run import choose_entry, render_queries

    config = options.load_config(config_file, dataset, path, timezone, name)
    entry = choose_entry(config, name, query)
    with output.progress("Listing the tables"):
        queries = render_queries(config, entry, query, _moment(config, entry, at))
    if output_format is Format.JSON:
        output.print_json({"property": entry.name, "queries": [{"name": q.name, "sql": q.sql} for q in queries]})
    else:
        print(
            queries[0].sql if query else "\n\n".join(f"-- {q.name}\n{q.sql};" for q in queries),
            file=output.data_stream(),
        )


@sql.command("dry-run", epilog="Example: gapwatch sql dry-run --format json")
def dry_run(
    names: options.Names = None,
    config_file: options.ConfigOption = None,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Have the warehouse validate and price every query. Exits 1 if one fails."""
    from gapwatch.config.root import select
    from gapwatch.setup.sql.output import cost_document, print_prices
    from gapwatch.setup.sql.run import Validity, price_queries

    config = options.load_config(config_file, dataset, path, timezone, names[0] if names else None)
    with output.progress("Validating") as progress:
        priced = price_queries(config, select(config.watched, names), datetime.now(UTC), progress)
    if output_format is Format.JSON:
        queries = [
            {"property": p.entry, "name": p.query, "status": p.validity, "error": p.error, **cost_document(p.usage)}
            for p in priced
        ]
        output.print_json({"queries": queries})
    else:
        print_prices(priced)
    validities = {each.validity for each in priced}
    if Validity.UNKNOWN in validities:
        raise typer.Exit(output.EXIT_INCOMPLETE)
    if Validity.FAILED in validities:
        raise typer.Exit(output.EXIT_INCIDENT)


@sql.command(epilog="Example: gapwatch sql run event_volume --format csv")
def run(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="Such as hourly_volume, event_volume or intraday_staleness.")
    ],
    name: options.PropertyOption = None,
    at: options.AtOption = None,
    config_file: options.ConfigOption = None,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    output_format: options.RowsFormatOption = RowsFormat.TABLE,
) -> None:
    """Run a read-only query, and print its rows."""
    from gapwatch.setup.sql.output import cost_document, print_rows
    from gapwatch.setup.sql.run import choose_entry, run_query

    config = options.load_config(config_file, dataset, path, timezone, name)
    entry = choose_entry(config, name, query)
    with output.progress(f"Running {query}"):
        result = run_query(config, entry, query, _moment(config, entry, at))
    if output_format is RowsFormat.JSON:
        output.print_json({"property": entry.name, "name": query, "rows": result.rows, **cost_document(result.usage)})
    elif output_format is RowsFormat.TABLE:
        print_rows(result)
    elif result.rows:
        output.print_csv(list(result.rows[0]), (list(row.values()) for row in result.rows))
