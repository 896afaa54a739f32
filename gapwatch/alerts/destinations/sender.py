"""What every kind of destination does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.message_parts import Message
from gapwatch.incidents.incident import Notice

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Parcel:
    """One message, and the alerts or the notices that it tells of."""

    message: Message
    alerts: tuple[Alert, ...] = ()
    notices: tuple[Notice, ...] = ()
    mentions: tuple[str, ...] = ()
    # What `send` returned for the message that this one follows up.
    thread: str | None = None
    # For a digest: its figures, as `status` gives them in JSON.
    status: dict[str, object] | None = None


class Sender(ABC):
    # Tells one destination from another. It is a secret, so only its hash is stored.
    address: str
    shows_charts = False
    # It wakes somebody, and each message opens or resolves a page.
    is_pager = False

    @abstractmethod
    def send(self, parcel: Parcel) -> str | None:
        """Try once, and raise GapwatchError unless it was accepted. Returns the thread for follow-ups, if any."""

    def probe(self) -> str:
        """What can be told of it without sending a message. Raises GapwatchError if it would not work."""
        return "It is set. Only a test message shows that it works."

    def send_chart(self, png: bytes, title: str, thread: str) -> None:
        raise NotImplementedError
