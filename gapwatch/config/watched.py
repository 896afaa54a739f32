"""The things that gapwatch watches: GA4 properties and other tables."""

import re
from typing import Annotated, Self

from pydantic import ByteSize, Field, model_validator

from gapwatch.config.alerts import Destinations
from gapwatch.config.detection import Country, FixedRule, RunOfDays, Sensitivity
from gapwatch.config.fill import Fill
from gapwatch.config.orders import Orders
from gapwatch.config.recovery import Recover, Sgtm
from gapwatch.config.reports import Realtime, Reports
from gapwatch.config.section import AnyCase, DatasetId, Duration, EventName, FilePath, OneOrMore, TableId, ZoneName
from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import MINUTE

# The smallest bill for a query, so a lower cap would fail them all.
MINIMUM_BYTES_BILLED = 10 * 2**20


class Watched(Destinations):
    """The settings that a GA4 property and a table share."""

    name: str = Field(min_length=1, max_length=80, description="The name in alerts and on the command line.")
    path: FilePath | None = Field(None, description="Local files, in place of BigQuery.")
    timezone: ZoneName | None = Field(None, description="An IANA name. Left out, it is worked out; for a table, UTC.")
    credentials: FilePath | None = Field(None, description="A Google key file, in place of the default lookup.")
    billing_project: str | None = Field(None, description="The project that pays for queries; by default the data's.")
    location: str | None = Field(None, description="The BigQuery location; found by itself if left out.")
    max_bytes_billed: ByteSize = Field(
        ByteSize(20 * 2**30),
        ge=MINIMUM_BYTES_BILLED,
        description="BigQuery refuses any one query that would bill more.",
    )
    sensitivity: Annotated[Sensitivity, AnyCase] = Field(Sensitivity.NORMAL, description="`low`, `normal` or `high`.")
    rules: Annotated[tuple[FixedRule, ...], OneOrMore] = Field((), description="Fixed rules, beside the detector.")
    country: Country | None = Field(
        None, description="Whose holidays apply, as `US` or `DE-BY`; by default the traffic's, else the zone's."
    )
    special_days: Annotated[tuple[RunOfDays, ...], OneOrMore] = Field(
        (), description="Your own closures and sales, treated as holidays: `2026-08-03` or `2026-08-03..2026-08-14`."
    )
    stale_after: Duration = Field(30 * MINUTE, description="How long without an event, when some were due, is stale.")
    export_lag: Duration | None = Field(None, description="How long rows take to land; learned if left out.")
    reports: Reports = Field(default_factory=Reports, description="Incident reports.")

    def _place(self, in_bigquery: str | None) -> str:
        return in_bigquery or str(self.path and self.path.resolve())


class Property(Watched):
    """An entry of `properties`: a GA4 property and its export."""

    dataset: DatasetId | None = Field(None, description="The export, as `project.analytics_123456789`.")
    property_id: str | None = Field(None, pattern=r"^\d+$", description="By default, from the dataset's name.")
    measurement_id: str | None = Field(None, pattern=r"^G-[A-Z0-9]+$", description="The web stream's `G-` ID.")
    events: Annotated[tuple[EventName, ...], OneOrMore] = Field(
        ("page_view", "add_to_cart", "purchase"), max_length=50, description="The events that are watched one by one."
    )
    ga4_api: bool = Field(False, description="Ask GA4's Data, Realtime and Admin APIs too.")
    read_dimensions: bool = Field(True, description="Read browser, country and the like hourly, to see a lost segment.")
    read_parameters: bool = Field(True, description="Read `event_params` daily, to see lost parameters and emails.")
    required: dict[EventName, Annotated[tuple[str, ...], OneOrMore]] = Field(
        default_factory=dict, max_length=50, description="For some events, the parameters that they must carry."
    )
    orders: Orders | None = Field(None, description="The shop's orders.")
    sgtm: Sgtm | None = Field(None, description="Server-side GTM's logs.")
    recover: Recover = Field(default_factory=Recover, description="Where `recover` writes.")
    fill: Fill | None = Field(None, description="Turns `fill` on.")
    realtime: Realtime = Field(default_factory=Realtime, description="The real-time report.")

    @model_validator(mode="after")
    def _one_export(self) -> Self:
        self.require_one_of("dataset", "path")
        return self

    @property
    def place(self) -> str:
        """Where the data is, spelt the same however the config gives its path."""
        return self._place(self.dataset)

    @property
    def watched_events(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.events, *(rule.event for rule in self.rules if rule.event)]))

    @property
    def known_id(self) -> str | None:
        """GA4's number for the property, if the config or the export's name gives it."""
        if self.property_id:
            return self.property_id
        match = re.search(r"analytics_(\d+)$", self.dataset or str(self.path))
        return match[1] if match else None

    def require_id(self) -> str:
        if self.known_id is None:
            raise GapwatchError("The GA4 property's number is not known.", f"Set property_id for {self.name}.")
        return self.known_id


class WatchedTable(Watched):
    """An entry of `tables`: any table that should keep filling."""

    table: TableId | None = Field(None, description="The table, as `project.dataset.table`.")
    time_column: str = Field(pattern=r"^[A-Za-z_]\w*$", description="A TIMESTAMP, DATETIME or DATE column.")

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        self.require_one_of("table", "path")
        if any(rule.where for rule in self.rules):
            raise ValueError("a table's rules count all of its rows, so leave out where")
        return self

    @property
    def place(self) -> str:
        return self._place(self.table)
