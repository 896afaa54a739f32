import pytest

from gapwatch.alerts import alerting
from gapwatch.config.load import load
from tests.fakes.incidents import NOW
from tests.fakes.on_call import FakeChat, FakeMail, FakePager
from tests.fakes.server import Fake, Reply
from tests.fakes.slack import FakeSlack


class Listener(Fake):
    """A JSON webhook's receiver, or a heartbeat service."""

    def answer(self, request):
        return Reply("OK")


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def listener():
    with Listener() as fake:
        yield fake


@pytest.fixture
def pager():
    with FakePager() as fake:
        yield fake


@pytest.fixture
def chat():
    with FakeChat() as fake:
        yield fake


@pytest.fixture
def mail(monkeypatch):
    # smtplib and Apprise would look up this machine's own name.
    monkeypatch.setattr("socket.getfqdn", lambda *_: "host.example")
    with FakeMail() as fake:
        yield fake


class Agency:
    """Scheduled runs whose findings are given, not detected."""

    def __init__(self, configure, slack):
        self._configure, self._slack = configure, slack
        self.printed = []
        self.set_up()

    def set_up(self, properties=None, **top):
        """`properties` maps each name to its own keys. The top-level Slack is the channel "agency" unless given."""
        entries = [
            {"name": name, "path": "export", "timezone": "America/New_York", **own}
            for name, own in (properties or {"acme": {}}).items()
        ]
        top = {"slack": {"webhook_url": self._slack.hook()}} | top
        self.config = load(self._configure({"slack": self._slack.api}, properties=entries, **top))

    def run(self, *transitions, at=NOW, errors=(), command="check", dry_run=False):
        names = [entry.name for entry in self.config.watched]
        with alerting.scheduled(self.config, command, names, at, self.printed.append, dry_run=dry_run) as run:
            run.errors.update(errors)
            for transition in transitions:
                alerting.announce(run.store, transition)
        return run


@pytest.fixture
def agency(configure, slack):
    return Agency(configure, slack)
