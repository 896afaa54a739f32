"""What `recover` takes from sGTM's logs, in one pass that holds only the purchases in memory."""

from collections.abc import Iterable, Iterator

from gapwatch.core.subject import PURCHASE
from gapwatch.core.time import Window, to_micros
from gapwatch.ga4.sessions import Session
from gapwatch.orders.order import Campaign, Purchase
from gapwatch.sgtm.event import LoggedEvent


class LoggedPurchases:
    """The purchases in sGTM's logs, and the campaign that each session landed with."""

    def __init__(self) -> None:
        self.purchases: list[Purchase] = []
        # The purchase hits that are no buyer's, each with the reason.
        self.junk: list[tuple[Purchase, str]] = []
        # By the session's hash, which takes a third of the memory of its IDs.
        self._landings: dict[int, tuple[int, Campaign]] = {}

    def sift(self, events: Iterable[LoggedEvent], window: Window) -> Iterator[LoggedEvent]:
        """Keep the purchases and campaigns, and pass on the window's other events."""
        inside = range(to_micros(window.start), to_micros(window.end))
        for event in events:
            if event.junk:
                self.junk += [(event.as_purchase(), event.junk)] if event.name == PURCHASE else []
                continue
            if event.campaign and event.client_id and event.session_id:
                session = hash((event.client_id, event.session_id))
                if session not in self._landings or event.micros < self._landings[session][0]:
                    self._landings[session] = event.micros, event.campaign
            if event.name == PURCHASE:
                self.purchases.append(event.as_purchase())
            elif event.micros in inside:
                yield event

    def campaign_of(self, session: Session) -> Campaign | None:
        """The first campaign that the session's pages showed."""
        landing = self._landings.get(hash(session))
        return landing[1] if landing else None
