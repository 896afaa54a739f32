"""Who is to hear of which property."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module

from gapwatch.alerts.destinations.console import Console, Printer
from gapwatch.alerts.destinations.sender import Sender
from gapwatch.config.alerts import Destination
from gapwatch.config.root import Config
from gapwatch.config.watched import Watched
from gapwatch.core.errors import GapwatchError
from gapwatch.core.verdict import Severity


@dataclass
class Recipient:
    """One address, however many times the config lists it."""

    # Where the config first lists it, such as "slack" or "acme's slack #2".
    label: str
    sender: Sender
    # The listings that apply to each property.
    listings: dict[str, list[Destination]] = field(default_factory=dict)
    is_client: bool = False

    @property
    def id(self) -> str:
        return hashlib.sha256(self.sender.address.encode()).hexdigest()[:16]

    @property
    def is_pager(self) -> bool:
        return self.sender.is_pager

    @property
    def is_team(self) -> bool:
        """Whether the team reads it as a channel, so that it is the place for notes and notices."""
        return not (self.is_client or self.is_pager)

    def listings_for(self, name: str, severity: Severity) -> list[Destination]:
        return [one for one in self.listings.get(name, ()) if one.min_severity in (Severity.WARNING, severity)]


@dataclass(frozen=True)
class UnusableDestination:
    """Why a listed destination cannot be used now."""

    label: str
    error: GapwatchError
    may_want_digest: bool = True


@dataclass
class Routes:
    recipients: list[Recipient]
    # By property.
    faults: dict[str, list[UnusableDestination]]


def _listed(owner: Config | Watched) -> Iterator[tuple[str, str, Destination]]:
    """The kind, label and settings of each destination that the top level, or one property, lists."""
    for kind, entries in owner.destinations.items():
        for number, settings in enumerate(entries, 1):
            label = kind if len(entries) == 1 else f"{kind} #{number}"
            yield kind, label if isinstance(owner, Config) else f"{owner.name}'s {label}", settings


def routes(config: Config, show: Printer) -> Routes:
    """A property that has no usable channel that the team reads goes to the console."""
    recipients: dict[str, Recipient] = {}
    faults: dict[str, list[UnusableDestination]] = {}
    # Every property counts here, since any of them may claim an address as its client's own.
    for entry in config.watched:
        has_agency_channel = False
        for kind, label, settings in (*_listed(config), *_listed(entry)):
            try:
                # Reading each key makes an unset variable fail here, and not in the middle of a delivery.
                for key in settings.model_fields_set:
                    getattr(settings, key)
                module = import_module(f"gapwatch.alerts.destinations.{kind}")
                sender: Sender = module.connect(settings, config.endpoints)
            except GapwatchError as error:
                # Read past the check for unset variables, which has just failed.
                given = vars(settings)
                may_want_digest = given["digest"] is not False and given.get("pager") is not True
                faults.setdefault(entry.name, []).append(UnusableDestination(label, error, may_want_digest))
                continue
            recipient = recipients.setdefault(sender.address, Recipient(label, sender))
            recipient.listings.setdefault(entry.name, []).append(settings)
            recipient.is_client |= settings.is_clients
            has_agency_channel |= kind != "webhook" and not (settings.is_clients or sender.is_pager)
        if not has_agency_channel:
            console = recipients.setdefault(Console.address, Recipient("the console", Console(show)))
            console.listings[entry.name] = [Destination()]
    for recipient in recipients.values():
        _keep_other_clients_out(recipient, faults)
    return Routes(list(recipients.values()), faults)


def _keep_other_clients_out(recipient: Recipient, faults: dict[str, list[UnusableDestination]]) -> None:
    for name, listings in list(recipient.listings.items()):
        if recipient.is_client and not any(settings.is_clients for settings in listings):
            del recipient.listings[name]
            clash = GapwatchError(
                "The same channel is marked elsewhere as a client's own.", "Give the client a channel of their own."
            )
            faults.setdefault(name, []).append(UnusableDestination(recipient.label, clash))
