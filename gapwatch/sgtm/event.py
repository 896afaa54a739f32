"""What a tagging server's logs show of a GA4 event. It holds no personal details."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from gapwatch.core.time import from_micros
from gapwatch.orders.order import Campaign, Consent, Item, Purchase, amount_of, transaction_ids


class Junk(StrEnum):
    """Why a hit is no sign of a visitor."""

    DEBUG = "debug_hit"
    INTERNAL = "internal_hit"
    REFUSED = "refused_hit"


# Not frozen, which would triple the cost of making each of a million.
@dataclass(slots=True)
class LoggedEvent:
    """One GA4 event that reached the tagging server."""

    # When the request was logged, in microseconds: a hit carries no time of its own.
    micros: int
    name: str
    # The same for this event in any log, and in any later reading of it.
    key: int
    consent: Consent
    # These three are None when analytics consent was denied.
    client_id: str | None
    session_id: str | None
    campaign: Campaign | None
    # Allow-listed parameters, under the export's names.
    params: dict[str, str | Decimal]
    items: tuple[Item, ...]
    junk: Junk | None = None

    def as_purchase(self) -> Purchase:
        return Purchase(
            at=from_micros(self.micros),
            transaction_ids=transaction_ids(str(self.params.get("transaction_id", ""))),
            value=amount_of(self.params.get("value")),
            currency=str(self.params.get("currency", "")).upper() or None,
            tax=amount_of(self.params.get("tax")),
            shipping=amount_of(self.params.get("shipping")),
            client_id=self.client_id,
            session_id=self.session_id,
            consent=self.consent,
            campaign=self.campaign,
            items=self.items,
        )
