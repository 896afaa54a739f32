import pytest

from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.outage import Outage
from tests.fakes.shopify import FakeShopify


@pytest.fixture
def shop(tmp_path, configure, gapwatch, monkeypatch):
    # Tests that run side by side would otherwise share one lock.
    monkeypatch.setenv("HOME", str(tmp_path))
    with FakeBigQuery(tmp_path / "bigquery") as bigquery, FakeShopify() as shopify:
        bigquery.count_bytes = False
        yield Outage(tmp_path, bigquery, shopify, configure, gapwatch)
