"""A test of `fill`'s set-up, for `doctor`."""

from datetime import datetime
from decimal import Decimal

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.fill import controls
from gapwatch.fill.entry import EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.rules.event import VisitorIds, body_of
from gapwatch.fill.send import connect
from gapwatch.fill.shopify import is_development_store
from gapwatch.fill.wording import NEVER_ARRIVE, reason_text


def probe_fill(config: Config, entry: Property, now: datetime) -> str:
    """Say how `fill` stands, or raise what would stop it. Only the validation endpoint is called."""
    client = connect(config, entry)
    order = OrderKey(None, "doctor", now)
    sample = LedgerEntry(
        order, EntryKind.PURCHASE, now, EntryStatus.PLANNED, Decimal(1), "USD", transaction_id=order.name
    )
    if objection := client.objection(body_of(sample, VisitorIds("1.1", None), items=[{"item_id": order.name}])):
        raise GapwatchError(f"GA4 refused a sample purchase: {objection}", "Check the clock, and upgrade gapwatch.")
    state = controls.read(config, entry, now).state
    if state.sends_unseen:
        raise GapwatchError("The latest sends never showed up in the export.", NEVER_ARRIVE)
    if state.held_because:
        raise GapwatchError(
            f"Nothing can be sent: {reason_text(state.held_because)}.", "Compare with `gapwatch reconcile`."
        )
    scope = ", validation only (development store)" if is_development_store(config, entry) else ""
    return f"{state.mode.replace('_', ' ')}{scope}; a sample event is valid, but GA4 cannot test the api_secret"
