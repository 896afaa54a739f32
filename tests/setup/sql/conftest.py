import pytest

from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.events import write_five_events


@pytest.fixture
def bigquery(tmp_path):
    """Serves p.ga alone, in place of the agency's project that the other set-up tests use."""
    with FakeBigQuery(tmp_path / "bigquery") as fake:
        write_five_events(fake.dataset("p.ga", location="EU"))
        yield fake
