"""Alerts as text, for a property with no channel of the team's and for dry runs."""

from collections.abc import Callable
from threading import Lock

from gapwatch.alerts.destinations.sender import Parcel, Sender

Printer = Callable[[str], object]
_printing = Lock()


class Console(Sender):
    address = "console"

    def __init__(self, show: Printer, heading: str = "") -> None:
        self._show = show
        self._heading = heading

    def probe(self) -> str:
        return "Alerts that have no channel of the team's are printed."

    def send(self, parcel: Parcel) -> None:
        with _printing:
            self._show(f"{self._heading}{parcel.message}\n")
