"""What `recover` takes from sGTM's logs, in one pass that holds only the purchases in memory."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from gapwatch.core.time import Window, to_micros
from gapwatch.ga4.sessions import Session
from gapwatch.orders.order import Campaign, Purchase
from gapwatch.sgtm.event import LoggedEvent

PURCHASE = "purchase"


class LoggedPurchases:
    """The purchases in sGTM's logs, and the campaign that each session landed with."""

    def __init__(self) -> None:
        self.purchases: list[Purchase] = []
        self.new_events = 0
        # By the session's hash, which takes a third of the memory of its IDs.
        self._landings: dict[int, tuple[int, Campaign]] = {}

    def sift(self, events: Iterable[LoggedEvent], window: Window, loaded: Sequence[int] = ()) -> Iterator[LoggedEvent]:
        """Keep the purchases and campaigns, and pass on the window's other events whose keys are not in `loaded`."""
        inside = range(to_micros(window.start), to_micros(window.end))
        for event in events:
            if event.campaign and event.client_id and event.session_id:
                session = hash((event.client_id, event.session_id))
                if session not in self._landings or event.micros < self._landings[session][0]:
                    self._landings[session] = event.micros, event.campaign
            if event.name == PURCHASE:
                self.purchases.append(event.as_purchase())
            elif event.micros in inside and not _is_among(loaded, event.key):
                self.new_events += 1
                yield event

    def campaign_of(self, session: Session) -> Campaign | None:
        """The first campaign that the session's pages showed."""
        landing = self._landings.get(hash(session))
        return landing[1] if landing else None


def _is_among(rising: Sequence[int], key: int) -> bool:
    place = bisect_left(rising, key)
    return place < len(rising) and rising[place] == key
