"""The `fill` commands that need only the ledger: approve, pause, resume, history and status."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal

from gapwatch.config.fill import Fill
from gapwatch.config.root import Config, select, select_one
from gapwatch.config.watched import Property
from gapwatch.core.errors import UsageError
from gapwatch.core.time import Window, parse_zone
from gapwatch.fill.entry import DUE_AFTER, Delivery, EntryKind, EntryStatus, LedgerEntry, Mode, OrderKey
from gapwatch.fill.ledger import FillState, Ledger
from gapwatch.fill.reasons import Answer, FillReason, Why
from gapwatch.orders.matching.totals import by_currency
from gapwatch.state.store import open_store, read_store


@dataclass(frozen=True)
class LedgerReport:
    """A property's ledger as it stands, ready to print."""

    name: str
    state: FillState
    zone: tzinfo
    entries: list[LedgerEntry]
    tracking_rate: float | None

    @classmethod
    def of(cls, entry: Property, ledger: Ledger, entries: Iterable[LedgerEntry], now: datetime) -> "LedgerReport":
        zone = parse_zone(entry.timezone or ledger.state.zone or "UTC")
        rate = ledger.answers.tracking_rate((ledger.state.last_run_at or now) - DUE_AFTER)
        return cls(entry.name, ledger.state, zone, [each.aged(now) for each in entries], rate)

    def only(self, statuses: Collection[EntryStatus], start: str | None, end: str | None) -> list[LedgerEntry]:
        """The entries with one of these statuses, between `start` and `end` as the user typed them."""
        window = Window.parse(start or "1971-01-01", end or "2199-01-01", self.zone)
        return [entry for entry in self.entries if entry.status in statuses and entry.at in window]

    @property
    def why(self) -> Why:
        """Why `fill` is in its present mode."""
        if self.state.mode is Mode.DRY_RUN:
            return Why(FillReason.NOT_APPROVED)
        return self.state.paused_because or Why(FillReason.APPROVED)

    @property
    def counts(self) -> dict[EntryStatus, int]:
        return dict.fromkeys(EntryStatus, 0) | Counter(entry.status for entry in self.entries)

    @property
    def planned(self) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.status is EntryStatus.PLANNED]

    @property
    def needing_first_use(self) -> list[LedgerEntry]:
        return list(filter(self.state.may_predate, self.planned))

    @property
    def restored(self) -> dict[str, Decimal]:
        """The value of the purchases that were sent, less those that were doubled or may not have arrived.

        GA4 accepts anything, so that counts only while sends are not known to go astray.
        """
        arrived = (Delivery.IN_EXPORT,) if self.state.sends_unseen else (Delivery.IN_EXPORT, Delivery.ACCEPTED)
        return revenue(
            entry for entry in self.entries if entry.status is EntryStatus.SENT and entry.delivery in arrived
        )

    @property
    def unconfirmed(self) -> int:
        """How many of the sent entries were recorded by a run that was then stopped."""
        return sum(entry.why.reason is FillReason.UNCONFIRMED for entry in self.entries)


def revenue(entries: Iterable[LedgerEntry]) -> dict[str, Decimal]:
    """The value of the purchases among the entries, by currency."""
    return by_currency((entry.currency, entry.value) for entry in entries if entry.kind is EntryKind.PURCHASE)


def properties_to_fill(config: Config, names: list[str] | None) -> list[Property]:
    """The named properties, or all that have `fill`."""
    chosen = select(config.properties, names) if names else [entry for entry in config.properties if entry.has("fill")]
    if not chosen:
        raise UsageError("fill is off for every property.", "Add fill, with an api_secret, to a property.")
    # Among several, one that is set up wrongly is that property's error, and stops no other.
    if len(chosen) == 1:
        settings_of(chosen[0])
    return chosen


def property_to_fill(config: Config, name: str | None) -> Property:
    return select_one(properties_to_fill(config, [name] if name else None), name)


def settings_of(entry: Property) -> Fill:
    if entry.fill is None:
        raise UsageError(f"fill is off for {entry.name}.", "Add fill, with an api_secret, to the property.")
    for key, what in (("measurement_id", "the web stream's G- ID"), ("orders", "where the shop's orders come from")):
        if not entry.has(key):
            raise UsageError(f"fill needs {key} for {entry.name}.", f"Set it to {what}.")
    if entry.fill.metafield and not (entry.orders and entry.orders.has("shopify")):
        raise UsageError(f"fill.metafield needs orders.shopify for {entry.name}.", "Set that, or turn it off.")
    return entry.fill


def approve(config: Config, entry: Property, now: datetime, *, first_use: bool = False) -> LedgerReport:
    """End the dry run. `first_use` is the user's word that no earlier ledger has sent anything."""
    with open_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        ledger.update(approved_at=ledger.state.approved_at or now, first_use=ledger.state.first_use or first_use)
        return LedgerReport.of(entry, ledger, ledger.entries(), now)


def pause(config: Config, entry: Property, now: datetime) -> LedgerReport:
    with open_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        # Unseen sends keep a warning of their own. Any other reason would be lost.
        if ledger.state.paused_because in (None, Why(FillReason.SENDS_UNSEEN)):
            ledger.update(paused_because=Why(FillReason.PAUSED_BY_USER))
        return LedgerReport.of(entry, ledger, (), now)


def resume(config: Config, entry: Property, now: datetime) -> LedgerReport:
    """End a pause, and go back to the mode before it, which may be the dry run."""
    with open_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        if ledger.state.paused_because:
            ledger.update(paused_because=None, resumed_at=now)
        return LedgerReport.of(entry, ledger, (), now)


def read(config: Config, entry: Property, now: datetime) -> LedgerReport:
    with read_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        return LedgerReport.of(entry, ledger, ledger.entries(), now)


def look_up(
    config: Config, entry: Property, text: str, now: datetime
) -> tuple[LedgerReport, tuple[OrderKey, Answer] | None]:
    """The entries of the order with this name or ID, and its answer if `fill` has one."""
    text = text.strip().encode(errors="replace").decode()
    with read_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        report = LedgerReport.of(entry, ledger, ledger.named(text), now)
        listed = [(each.order, each.answer) for each in report.entries if each.kind is EntryKind.PURCHASE]
        return report, listed[-1] if listed else ledger.answers.find(text)
