"""A first look at an export: which events it has, and whose site it is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import render

DAYS_SAMPLED = 7
VIEW_EVENTS = ("page_view", "screen_view")
# The export does not say which events are key events, so these are the ones that usually are.
USUAL_KEY_EVENTS = ("add_to_cart", "begin_checkout", "generate_lead", "sign_up", "form_submit", "in_app_purchase")
KEY_EVENTS_WATCHED = 2


@dataclass(frozen=True)
class ExportContents:
    """The events in an export's last days, and its busiest site."""

    events: Counter[str]
    site: str | None

    @property
    def worth_watching(self) -> list[str]:
        """The events to watch: the views, the busiest key events, and always purchases."""
        key_events = [name for name, _ in self.events.most_common() if name in USUAL_KEY_EVENTS][:KEY_EVENTS_WATCHED]
        return [name for name in (*VIEW_EVENTS, *key_events, "purchase") if name in self.events]


def event_names_query(export: Export, shards: list[Shard]) -> Query:
    columns: Sequence[Column] = export.warehouse.describe(shards[0].table.id).columns
    for name in ("device", "web_info"):
        columns = next((column.fields for column in columns if column.name == name), ())
    return render("event_names", shards=shards, has_hostname=any(column.name == "hostname" for column in columns))


def discover(export: Export) -> ExportContents:
    days = export.listing.days[-DAYS_SAMPLED:]
    events: Counter[str] = Counter()
    sites: Counter[str] = Counter()
    for row in export.read(days, lambda shards: export.warehouse.query(event_names_query(export, shards))):
        events[row["event_name"]] += row["events"]
        # Anyone can send a hit with any host name.
        if re.fullmatch(r"(?=.{4,60}$)([a-z0-9-]+\.)+[a-z]+", row["hostname"] or ""):
            sites[row["hostname"].removeprefix("www.")] += row["events"]
    return ExportContents(events, max(sites, key=sites.__getitem__, default=None))
