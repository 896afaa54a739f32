"""The daily test of the share of orders that GA4 has."""

from datetime import timedelta

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, Window, midnight
from gapwatch.demo.records import sales
from tests.fakes.orders_csv import rows_of, write_orders
from tests.fakes.shop import COUNTS_ONLY, NOW, outage

# Just after yesterday's daily table has come.
AFTERNOON = NOW + 4 * HOUR
METHODS = ("card", "card", "card", "Klarna", "PayPal")


@pytest.fixture
def store(watch, tmp_path):
    """A shop of 60 orders a day, one in 12 of them blocked. Lost orders are extra, so GA4's counts stay as usual."""

    def make(**options):
        orders = {"orders": {"csv": tmp_path / "orders.csv"}} | COUNTS_ONLY
        shop = watch(AFTERNOON, entry=orders, days=8, traffic={"events_per_day": 5000}, detailed=True, **options)
        today = midnight(AFTERNOON.astimezone(shop.traffic.zone).date(), shop.traffic.zone)
        shop.sales = list(sales(shop, Window(today - 8 * DAY, today + 6 * DAY)))
        shop.today = today

        def lose(lost=lambda method, day, index: False, until=today + 6 * DAY):
            rows = []
            for index, sale in enumerate(one for one in shop.sales if one.at < until):
                method, at, total = METHODS[index % 5], sale.at - timedelta(seconds=20), f"{sale.subtotal + 5:.2f}"
                day = (sale.at - today) // DAY
                if index % 12 == 0 or lost(method, day, index):
                    rows.append(rows_of(9_000_000 + index, at, "17.77", Payment_Method=method))
                is_dead = lost(method, day, 0)
                rows.append(rows_of(int(sale.number), at, total, Payment_Method="card" if is_dead else method))
            write_orders(tmp_path / "orders.csv", rows)

        shop.lose = lose
        return shop

    return make


def check_on(shop, *days):
    """Two checks on each day, since its orders are matched once an earlier check has judged its events."""
    for day in days:
        shop.check(AFTERNOON + day * DAY - 5 * MINUTE)
        checked = shop.check(AFTERNOON + day * DAY)
    return checked


def headlines(slack):
    return [post.headline for post in slack.posts_in("agency")]


def test_a_lost_payment_method_is_told_once_then_a_second_and_then_its_end(store, slack, gapwatch):
    shop = store()
    shop.lose(lambda method, day, _: (method == "Klarna" and 0 <= day < 3) or (method == "PayPal" and day >= 2))
    assert check_on(shop, -1, 0)["verdict"] == "healthy"

    checked = check_on(shop, 1)
    (finding,) = checked["findings"]
    assert (checked["verdict"], finding["kind"], finding["observed"]) == ("collection", "tracking_drop", 0)
    assert "The tag sent 0 of the" in slack.posts_in("agency")[0].text
    check_on(shop, 3, 4)
    assert headlines(slack) == [
        "🟠 acme: GA4 is missing orders paid by Klarna since Tue 15 Sep",
        "🟠 acme: GA4 is missing orders paid by PayPal since Thu 17 Sep",
        "✅ acme: recovered, GA4 has its usual share of orders again. It missed some from Tue 15 Sep to Thu 17 Sep",
    ]
    report = gapwatch("incidents", "report", checked["incident"], "--for-client", "--format", "markdown", code=0).out
    assert "orders paid by Klarna from Tue 15 Sep to Thu 17 Sep" in report


def test_a_general_fall_names_no_group_and_an_accepted_one_is_not_told_again(store, slack, gapwatch):
    shop = store()
    shop.lose(lambda _, day, index: day >= 0 and index % 3 > 0)
    checked = check_on(shop, -1, 0, 2)
    assert headlines(slack) == ["🟠 acme: GA4 is missing more orders than usual since Tue 15 Sep"]
    gapwatch("incidents", "accept", checked["incident"], at=AFTERNOON + 2 * DAY + HOUR, code=0)
    assert check_on(shop, 5)["verdict"] == "healthy"
    assert len(headlines(slack)) == 2


def test_what_was_always_so_and_an_outage_already_told_are_no_news(store, slack):
    shop = store()
    shop.lose(lambda method, *_: method == "Klarna")
    shop.faults.append(outage(shop.today + 16 * HOUR, shop.today + 23 * HOUR))
    assert check_on(shop, -1, 0, 1, 2)["verdict"] == "healthy"
    assert [line for line in headlines(slack) if "orders" in line] == []
    assert "no events" in headlines(slack)[0]


def test_each_day_is_read_once_and_a_day_that_the_orders_lack_is_not_read(store, bigquery):
    shop = store(in_bigquery=True)
    shop.lose(until=shop.today - 4 * DAY)
    for hours in (-24, 0, 7):
        shop.check(AFTERNOON + hours * HOUR)
    assert sum("Every purchase and refund" in job.sql for job in bigquery.queries) == 3


def test_orders_that_cannot_be_read_are_told_of_once_and_the_rest_is_checked(store, slack):
    shop = store()
    shop.faults.append(outage(AFTERNOON + DAY - 2 * HOUR))
    assert check_on(shop, -1, 0, 1)["verdict"] == "collection"
    unread, stopped = headlines(slack)
    assert "the tracking rate is not being tested" in unread and "no events" in stopped
