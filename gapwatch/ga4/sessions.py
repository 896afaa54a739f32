"""Where sessions came from, as far as the export knows."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gapwatch.ga4.listing import Shard
from gapwatch.orders.order import Campaign
from gapwatch.warehouse.protocol import Query, Warehouse
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import render

# A client ID and a session ID: neither names a session alone.
Session = tuple[str, str]
# The best first, as the prefix of each of PARTS. Older tables lack some, or all.
PLACES = (
    "session_traffic_source_last_click.cross_channel_campaign.",
    "session_traffic_source_last_click.manual_campaign.",
    "collected_traffic_source.manual_",
)
CHANNEL_GROUP = f"{PLACES[0]}default_channel_group"
PARTS = ("source", "medium", "campaign_name")
# A query may be 1 MB long, and anyone can send a hit with any client ID.
CLIENTS_PER_QUERY = 10_000
CLIENT_ID = re.compile(r"[\w.+/=%-]{1,100}", re.ASCII)


def paths_of(columns: Iterable[Column]) -> Iterator[str]:
    """The dotted path of every column and field."""
    for column in columns:
        yield column.name
        yield from (f"{column.name}.{path}" for path in paths_of(column.fields))


def campaigns_query(warehouse: Warehouse, shard: Shard, clients: Sequence[str]) -> Query:
    paths = set(paths_of(warehouse.describe(shard.table.id).columns))
    places = [[path if (path := place + part) in paths else None for part in PARTS] for place in PLACES]
    places = [place for place in places if place[0]]
    channel_group = CHANNEL_GROUP if CHANNEL_GROUP in paths else None
    return render("session_campaigns", shard=shard, clients=clients, places=places, channel_group=channel_group)


def read_campaigns(warehouse: Warehouse, shard: Shard, clients: Sequence[str]) -> dict[Session, Campaign]:
    """The campaign of each of these clients' sessions that has one."""
    clients = list(filter(CLIENT_ID.fullmatch, clients))
    rows = (
        row
        for start in range(0, len(clients), CLIENTS_PER_QUERY)
        for row in warehouse.query(campaigns_query(warehouse, shard, clients[start : start + CLIENTS_PER_QUERY]))
    )
    return {
        (row["user_pseudo_id"], row["session_id"]): Campaign(*(row[part] for part in (*PARTS, "channel_group")))
        for row in rows
    }
