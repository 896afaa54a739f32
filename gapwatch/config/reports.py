"""The settings of the real-time report and the incident report."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from gapwatch.config.section import FilePath, Section

# The real-time report's own columns, whose names a user's cannot take.
DIMENSIONS = ("interval_start", "time_interval", "device_category", "country")
DISTINCT_COUNTS = ("users", "sessions", "logged_in_users")
# The event that each column counts.
EVENT_COUNTS = {"page_views": "page_view", "logins": "login", "add_to_carts": "add_to_cart", "purchases": "purchase"}
# Distinct counts cannot be summed, so each row also carries those of the wider groups that it is part of.
WIDER_COUNTS = {
    "day": DISTINCT_COUNTS,
    "interval": ("users",),
    "interval_device": ("users",),
    "device": ("users", "sessions"),
    "country": ("users", "sessions"),
}
WIDER_COLUMNS = tuple(f"{group}_{count}" for group, counts in WIDER_COUNTS.items() for count in counts)
REVENUE_COLUMNS = {
    "purchase_revenue": "FLOAT64",
    "revenue_currency": "STRING",
    "is_revenue_converted": "BOOL",
    "purchases_not_converted": "INT64",
}
OTHER_COLUMNS = ("report_date", "updated_at", "events_outside_day", *REVENUE_COLUMNS)
COLUMN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,99}")


def _by_column(events: Any) -> Any:
    """The events to count, by column. One that is only listed gets a column of its own name."""
    if isinstance(events, dict):
        return events
    entries = events if isinstance(events, list) else [events]
    return dict(
        pair for entry in entries for pair in (entry if isinstance(entry, dict) else {str(entry): entry}).items()
    )


class Realtime(Section):
    """A property's `realtime` section: more events to count, and where the table goes."""

    events: Annotated[dict[str, str], BeforeValidator(_by_column)] = Field(
        {}, max_length=50, description="More events to count: a list of names, or `column: event` pairs."
    )
    dataset: str | None = Field(
        None,
        pattern=r"^([\w.:-]+\.)?\w+$",
        description="Where reporting tables are written. By default `analytics_reporting_<property id>`.",
    )
    folder: FilePath | None = Field(None, description="In place of `dataset`, for a property with a `path`.")
    table: str | None = Field(
        None, pattern=r"^\w+$", description="The table's name. By default `realtime_<property id>`."
    )

    @field_validator("events", mode="after")
    @classmethod
    def _usable_columns(cls, events: Any) -> Any:
        taken = {*DIMENSIONS, *DISTINCT_COUNTS, *EVENT_COUNTS, *WIDER_COLUMNS, *OTHER_COLUMNS}
        for column in events if isinstance(events, dict) else ():
            if column.lower() in taken:
                raise ValueError(f"the report already has a column {column!r}. Name another, as in `my_column: event`")
            if not COLUMN_NAME.fullmatch(column):
                raise ValueError(f"{column!r} cannot name a column. Give it one, as in `my_column: event`")
            taken.add(column.lower())
        return events


class Reports(Section):
    """An entry's `reports` section: the user's own templates for the texts to a client."""

    first_notice: FilePath | None = Field(None, description="A Jinja template that replaces the first notice.")
    update: FilePath | None = Field(None, description="A Jinja template that replaces the update.")
    final_summary: FilePath | None = Field(None, description="A Jinja template that replaces the final summary.")
