"""The source, medium and campaign of the window's rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, tzinfo

from gapwatch.core.progress import Progress
from gapwatch.core.time import HOUR, Window
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.sessions import Session, read_campaigns
from gapwatch.orders.order import Campaign
from gapwatch.recover.logged_purchases import LoggedPurchases
from gapwatch.recover.transaction import Transaction

# A session that led to a purchase this soon after midnight may have begun in the table of the day before.
LONG_SESSION = 4 * HOUR


def attributed(
    rows: Sequence[Transaction], export: Export, hits: LoggedPurchases, window: Window, zone: tzinfo, progress: Progress
) -> list[Transaction]:
    """The rows, each with its campaign.

    It comes from the row's session in the export, else from its UTM parameters in sGTM's logs, else as the row has it.
    """
    sessions = [
        (row.client_id, row.session_id) if row.client_id and row.session_id and row.is_within(window) else None
        for row in rows
    ]
    clients: dict[date, set[str]] = defaultdict(set)
    for row, session in zip(rows, sessions, strict=True):
        if session:
            clients[row.day].add(session[0])
            clients[(row.at - LONG_SESSION).astimezone(zone).date()].add(session[0])

    def read(shards: list[Shard]) -> dict[Session, Campaign]:
        known: dict[Session, Campaign] = {}
        # The day on which a session began has the last word.
        for done, shard in enumerate(reversed(shards)):
            progress("Reading sessions", done, len(shards))
            known |= read_campaigns(export.warehouse, shard, sorted(clients[shard.day]))
        return known

    exported = export.read(sorted(clients), read)
    campaigns = (session and (exported.get(session) or hits.campaign_of(session)) for session in sessions)
    return [replace(row, campaign=found) if found else row for row, found in zip(rows, campaigns, strict=True)]
