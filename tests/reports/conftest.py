import pytest

from gapwatch.config.load import load
from gapwatch.incidents import storage as incidents
from gapwatch.state.store import open_store
from tests.fakes.bigquery import FakeBigQuery


@pytest.fixture
def bigquery(tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as fake:
        yield fake


@pytest.fixture
def keep(configure):
    """Stores an incident's timeline and attachments, as `check`, `reconcile` and `recover` would. Returns its ID."""

    def store_it(*timeline, entry=None, endpoints=None, **attachments):
        incident = timeline[0].incident
        entry = {"name": incident.name, "dataset": "shop.analytics_1", "timezone": incident.zone} | (entry or {})
        with open_store(load(configure(endpoints=endpoints, properties=[entry]))) as store:
            for transition in timeline:
                incidents.append(store, transition)
            for kind, document in attachments.items():
                incidents.attach(store, incident.id, kind, document)
        return incident.id

    return store_it
