import random

from gapwatch.detect.order_causes import OrderCount, cells_of, find_causes

METHODS = ["card"] * 6 + ["PayPal"] * 3 + ["Klarna"]


def named(seed, count, loss_of):
    """The causes in a shop where most Swedes pay by Klarna, and whose orders are lost at the rate `loss_of` gives."""
    rng, orders = random.Random(seed), []
    for _ in range(count):
        country = rng.choice(["SE", "DE", "DE", "US", "US", "US", f"rare {rng.randrange(30)}"])
        method = "Klarna" if country == "SE" and rng.random() < 0.8 else rng.choice(METHODS)
        groups = {"payment_method": method, "country": country, "day": str(rng.randrange(30))}
        groups["currency"] = "SEK" if country == "SE" else "EUR"
        orders.append((tuple(groups.items()), rng.random() < loss_of(groups)))
    return {(cause.dimension, cause.value) for cause in find_causes(cells_of(orders))}


def test_nothing_is_named_when_all_orders_go_missing_alike():
    shops = [(count, rate) for count in (30, 300) for rate in (0.05, 0.3, 0.9)] * 40
    assert sum(bool(named(seed, count, lambda _, rate=rate: rate)) for seed, (count, rate) in enumerate(shops)) <= 1


def test_the_cause_is_named_and_not_the_groups_that_share_its_orders():
    for seed in range(10):
        assert named(seed, 600, lambda order: 1 if order["payment_method"] == "Klarna" else 0.08) == {
            ("payment_method", "Klarna")
        }
        assert named(seed, 600, lambda order: 0.9 if order["country"] == "SE" else 0.08) == {("country", "SE")}


def test_two_causes_are_both_named():
    causes = named(0, 1500, lambda order: 0.9 if order["payment_method"] == "PayPal" or order["day"] == "7" else 0.05)
    assert causes == {("payment_method", "PayPal"), ("day", "7")}


def test_a_small_difference_is_no_cause_however_many_orders_show_it():
    assert (
        find_causes(
            {(("country", "DE"),): OrderCount(10**6, 110_000), (("country", "US"),): OrderCount(10**6, 100_000)}
        )
        == []
    )
    assert find_causes({}) == []
