"""The shop's orders tell fewer sales from lost purchases."""

from itertools import count

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.fakes.shop import NOW, make_shop, outage
from tests.fakes.shopify import SETTINGS, FakeShopify, order

START = NOW.replace(second=0)


class Store:
    """A shop with about 45 purchases an hour at midday, and its Shopify."""

    def __init__(self, folder, gapwatch, shopify):
        traffic = {"events_per_day": 4_000, "events": {"page_view": 0.8, "purchase": 0.2}}
        self.export = make_shop(folder, days=15, traffic=traffic)
        self.gapwatch, self.shopify, self.numbers = gapwatch, shopify, count(1001)

    def sell(self, start, end, an_hour):
        moments = (start + n * HOUR / an_hour for n in range(round((end - start) / HOUR * an_hour)))
        self.shopify.orders += [order(next(self.numbers), moment) for moment in moments]

    def check(self, at):
        """What it prints."""
        self.export.publish(at)
        return " ".join(self.gapwatch("check", at=at, code=0).out.split())


@pytest.fixture
def store(tmp_path, gapwatch, configure):
    with FakeShopify() as shopify:
        acme = {"name": "acme", "path": "export", "timezone": "America/New_York", "events": ["purchase"]}
        acme |= {"country": "FR", "read_dimensions": False, "orders": {"shopify": SETTINGS}}
        configure({"shopify": shopify.url}, properties=[acme])
        yield Store(tmp_path / "export", gapwatch, shopify)


@pytest.mark.parametrize(("orders_an_hour", "is_lost"), [(9, False), (45, True)])
def test_orders_that_fell_as_far_as_purchases_are_fewer_sales(store, orders_an_hour, is_lost):
    store.export.faults.append(outage(START, START + 2 * HOUR, event="purchase", kept=0.2))
    store.sell(START, START + 2 * HOUR, orders_an_hour)
    for told in (store.check(START + 2 * HOUR), store.check(START + 4 * HOUR)):
        assert ("Fewer sales, not lost data" in told, "possibly lost" in told) == (not is_lost, is_lost)


@pytest.mark.parametrize("has_sale_ended", [True, False])
def test_a_fall_from_a_sale_to_the_ordinary_level_alerts_if_the_orders_go_on(store, has_sale_ended):
    # Before and after, the shop has a third of the sale's traffic.
    store.export.faults.append(outage(START - 30 * DAY, START - 6 * HOUR, kept=1 / 3))
    store.export.faults.append(outage(START, START + 4 * HOUR, kept=0.3))
    store.sell(START - 6 * HOUR, START, 42)
    store.sell(START, START + 6 * HOUR, 14 if has_sale_ended else 48)
    told = store.check(START + 2 * HOUR)
    if has_sale_ended:
        assert "healthy" in told
        return
    assert "while orders go on" in told
    assert "recovered" not in store.check(START + 4 * HOUR + 5 * MINUTE)
    assert "recovered" in store.check(START + 5 * HOUR)
    assert "healthy" in store.check(START + 5 * HOUR + 30 * MINUTE)
