import pytest

from tests.fakes.events import event, purchase

DEVICE = {"web_info": {"browser": "Chrome", "hostname": "www.shop.co.uk"}}


@pytest.fixture(scope="session")
def visit():
    """One row with all that a sound one has. `host` changes its hostname, and `params` adds to its parameters."""

    def make(day, user, name="page_view", second=0, *, host=None, params=None, session=1, sale=None, **columns):
        at = f"2026-09-{day:02}T10:{second // 60:02}:{second % 60:02}Z"
        page = {
            "page_location": f"https://www.shop.co.uk/{second}",
            "page_title": "Shop",
            "page_referrer": "https://g.co/",
        }
        whole = {
            "user": user,
            "user_id": user and f"u{user}",
            "session": session,
            "params": page | (params or {}),
            "device": {"web_info": DEVICE["web_info"] | {"hostname": host}} if host else DEVICE,
            "geo": {"country": "France" if len(user or "") % 2 else "Spain"},
            "privacy_info": {"analytics_storage": "Yes"},
            "collected_traffic_source": {"manual_source": "google"},
        } | columns
        if sale:
            return purchase(at, *sale, items=[{"price": 25.0, "quantity": 2}], **whole)
        return event(at, name, **whole)

    return make


@pytest.fixture(scope="session")
def sound(visit):
    """Three days of a shop with nothing wrong: twelve visitors a day, of whom six buy."""
    steps = ("page_view", "view_item", "add_to_cart", "begin_checkout")
    rows = [visit(day, str(n), name, 30 * i) for day in (1, 2, 3) for n in range(12) for i, name in enumerate(steps)]
    return rows + [visit(day, str(n), second=200, sale=(f"{day}-{n}", 40.0 + n)) for day in (1, 2, 3) for n in range(6)]
