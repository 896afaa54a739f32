"""For `doctor`: would the state and the destinations work? Nothing changes, unless a test message is asked for."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from gapwatch.alerts import outbox
from gapwatch.alerts.delivery import AT_ONCE
from gapwatch.alerts.destinations.console import Console
from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.messages import notices_message
from gapwatch.alerts.routing import Recipient, routes
from gapwatch.config.root import Config
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import counted
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Notice
from gapwatch.state.errors import unusable
from gapwatch.state.store import is_remote, read_store


def probe_state(config: Config) -> str:
    """What the state holds. Raises unless it can be read and written."""
    with read_store(config) as store:
        going_on = counted(len(incidents.open_incidents(store)), "open incident")
        waiting = counted(len(outbox.items(store, {entry.name for entry in config.watched})), "alert")
    if is_remote(config):
        from gapwatch.state.cloud_storage import Folder
        from gapwatch.state.lease import LEASE_OBJECT

        # No object has generation 1, so this fails either on the permission or, harmlessly, on the precondition.
        Folder(config.state, config.endpoints.storage).write(LEASE_OBJECT, b"{}", replacing=1)
    else:
        path = Path(config.state).resolve()
        folder = next(parent for parent in path.parents if parent.exists())
        if not (folder.is_dir() and all(os.access(one, os.W_OK) for one in (folder, path) if one.exists())):
            raise unusable(config.state, "it cannot be written")
    return f"{config.state} has {going_on}, and {waiting} waiting."


def probe_destinations(
    config: Config, names: Collection[str], now: datetime, send: bool
) -> list[tuple[str, str | GapwatchError]]:
    """Each destination of these properties by its label, with what was found or what is wrong."""
    notice = Notice("gapwatch", now, "this is a test", "Alerts will reach you here.")
    parcel = Parcel(notices_message([notice]), notices=(notice,))

    def probe(recipient: Recipient) -> tuple[str, str | GapwatchError]:
        try:
            if send and not recipient.is_client and not isinstance(recipient.sender, Console):
                recipient.sender.send(parcel)
                return recipient.label, f"A test {'page' if recipient.is_pager else 'message'} was accepted."
            skipped = " A client's channel gets no test message." if send and recipient.is_client else ""
            return recipient.label, recipient.sender.probe() + skipped
        except GapwatchError as error:
            return recipient.label, error

    found = routes(config, print)
    faults = {fault.label: fault.error for name in names for fault in found.faults.get(name, ())}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        probed = pool.map(probe, [one for one in found.recipients if any(name in one.listings for name in names)])
        return [*faults.items(), *probed]
