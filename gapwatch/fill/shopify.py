"""What `fill` asks of Shopify beside its orders: the shop's plan, and writing the metafield."""

import logging
from contextlib import suppress
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress
from gapwatch.fill.controls import settings_of
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.wording import answer_text
from gapwatch.orders.shopify.client import ShopifyClient, UnknownQueryError
from gapwatch.state.store import open_store, read_store

PLAN = "query Plan { shop { plan { partnerDevelopment } } }"
SET_METAFIELDS = """
mutation SetAnswers($metafields: [MetafieldsSetInput!]!) {
  metafieldsSet(metafields: $metafields) { userErrors { field message } }
}
"""
METAFIELD = {"namespace": "gapwatch", "key": "ga4_status", "type": "single_line_text_field"}
METAFIELDS_PER_CALL = 25


def _client(config: Config, entry: Property) -> ShopifyClient | None:
    shop = entry.orders and entry.orders.shopify
    return ShopifyClient(shop, config.endpoints.shopify) if shop else None


def is_development_store(config: Config, entry: Property) -> bool:
    if settings_of(entry).development_store:
        return True
    if (client := _client(config, entry)) is None:
        return False
    # Shopify retires fields, and the loss of this one must not stop every live shop. A passing fault stops the run.
    with suppress(UnknownQueryError):
        match client.graphql(PLAN):
            case {"shop": {"plan": {"partnerDevelopment": bool(is_development)}}}:
                return is_development
    logging.getLogger("gapwatch").warning(
        "%s: Shopify does not name the shop's plan. If it is a development store, set fill.development_store.",
        entry.name,
    )
    return False


def write_metafields(config: Config, entry: Property, now: datetime, progress: Progress) -> None:
    """Write each changed answer to its order. Those that could not be written are left for the next run."""
    client = _client(config, entry)
    assert client
    with read_store(config) as store:
        pending = Ledger.open(store.db, entry, now).answers.unwritten()
    done = 0
    try:
        while batch := pending[done : done + METAFIELDS_PER_CALL]:
            progress("Writing metafields", done, len(pending))
            _set(client, [(str(order.id), answer_text(answer)) for order, answer in batch])
            done += len(batch)
    finally:
        if done:
            with open_store(config) as store:
                Ledger.open(store.db, entry, now).answers.mark_written(pending[:done])


def _set(client: ShopifyClient, answers: list[tuple[str, str]]) -> None:
    metafields = [
        METAFIELD | {"ownerId": f"gid://shopify/Order/{order_id}", "value": " ".join(answer.split())}
        for order_id, answer in answers
    ]
    match client.graphql(SET_METAFIELDS, {"metafields": metafields}):
        case {"metafieldsSet": {"userErrors": []}}:
            return None
        case {"metafieldsSet": {"userErrors": [{"field": [_, str(index), "ownerId"]}, *_]}}:
            # The order has been deleted. A call is all or nothing, so the others are asked for again.
            others = [answer for place, answer in enumerate(answers) if str(place) != index]
            if len(others) < len(answers):
                return _set(client, others) if others else None
        case {"metafieldsSet": {"userErrors": [{"message": message}, *_]}}:
            raise GapwatchError(
                f"Shopify refused the metafield: {str(message)[:200].rstrip('.')}.",
                "The definition of gapwatch.ga4_status must be single line text, with no limits.",
            )
    raise GapwatchError("Shopify did not say whether it wrote the metafields.", "Try again later.")
