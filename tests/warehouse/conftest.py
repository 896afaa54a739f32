import pytest

from gapwatch.config.watched import Property
from gapwatch.warehouse.connect import connect_bigquery
from tests.fakes.events import write_five_events


@pytest.fixture
def bigquery(bigquery):
    """Serves p.ga, in the EU, with five events in one table."""
    write_five_events(bigquery.dataset("p.ga", location="EU"))
    return bigquery


@pytest.fixture
def connect(bigquery):
    return lambda **settings: connect_bigquery(
        Property(name="Acme Ltd", dataset="p.ga", **settings), bigquery.url, "p.ga"
    )
