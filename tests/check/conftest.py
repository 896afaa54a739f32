import pytest

from tests.fakes.analytics import FakeAnalytics
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.shop import COUNTS_ONLY, NOW, make_shop
from tests.fakes.slack import FakeSlack

DATASET = "acme-data.analytics_123456789"


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def bigquery(tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as fake:
        fake.count_bytes = False
        yield fake


@pytest.fixture
def analytics():
    with FakeAnalytics("America/New_York") as fake:
        yield fake


@pytest.fixture
def watch(tmp_path, configure, gapwatch, slack, request):
    """Makes a shop named acme, and a config for it. `shop.check(at)` publishes its export and checks it."""

    def make(now=NOW, *, entry=None, in_bigquery=False, with_api=False, **options):
        shop = make_shop(tmp_path / "export", now, **options)
        place, endpoints = {"path": shop.folder}, {}
        if in_bigquery:
            bigquery = request.getfixturevalue("bigquery")
            bigquery.dataset(DATASET, shop.folder)
            place, endpoints = {"dataset": DATASET}, {"bigquery": bigquery.url}
        if with_api:
            place |= {"ga4_api": True, "property_id": "123456789"}
            endpoints |= request.getfixturevalue("analytics").endpoints
        # A shop that is not detailed has no dimensions or parameters to read.
        acme = {"name": "acme", "timezone": str(shop.traffic.zone)} | ({} if shop.detailed else COUNTS_ONLY)
        acme |= place | (entry or {})
        configure(endpoints, slack={"webhook_url": slack.hook("agency")}, properties=[acme])

        def check(at=now, *, publish=True, code=0):
            if publish:
                shop.publish(at)
            return gapwatch("check", "--format", "json", at=at, code=code).json["properties"][0]

        shop.check = check
        return shop

    return make
