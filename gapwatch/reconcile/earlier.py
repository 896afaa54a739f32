"""The first sightings of purchases that may only be old thank-you pages, opened again."""

from collections.abc import Iterable
from datetime import date

from gapwatch.core.time import DAY
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.identity import bare
from gapwatch.orders.matching.timing import ID_LIFETIME
from gapwatch.orders.order import Purchase


def earlier_purchases(export: Export, suspects: Iterable[Purchase], before: date) -> list[Purchase]:
    """The export's purchases with the suspects' IDs, in the month before a day. They have no currency and no items."""
    texts = {text for each in suspects for text in each.transaction_ids}
    if not texts:
        return []
    ids = {spelled for text in texts for spelled in (text, bare(text), f"#{bare(text)}")}
    days = [before - back * DAY for back in range(ID_LIFETIME.days, 0, -1)]
    found = export.read(days, lambda shards: read_purchases(export.warehouse, shards, ids=ids))
    return [each for each in found if not (each.is_refund or ids.isdisjoint(each.transaction_ids))]
