"""The theme snippet, in Chromium, on a shop page with Shopify's Customer Privacy API and cart endpoints faked."""

import threading
from pathlib import Path

import pytest

from tests.fakes.browser import chromium
from tests.fakes.server import LOSE_REPLY, Fake, Reply

SNIPPET = (Path(__file__).parents[2] / "deploy/shopify/gapwatch.liquid").read_text()
# `customerPrivacy` exists only once `loadFeatures` has fetched it. Where a shop need not ask, processing is allowed.
SHOPIFY = """<script>
window.Shopify = {routes: {root: "/fr/"}, loadFeatures(features, done) {
  Promise.resolve().then(() => {
    if (location.search === "?blocked" || features[0].name !== "consent-tracking-api") return done(new Error());
    Shopify.customerPrivacy = {
      analyticsProcessingAllowed: () => (localStorage.analytics || String(location.search !== "?asks")) === "true",
      currentVisitorConsent: () => ({analytics: {true: "yes", false: "no"}[localStorage.analytics] || ""}),
      setTrackingConsent({analytics}) {
        localStorage.analytics = analytics;
        document.dispatchEvent(new CustomEvent("visitorConsentCollected", {detail: {analyticsAllowed: analytics}}));
      },
    };
    done();
  });
}};
</script>"""
COOKIES = {"_ga": "GA1.1.50354733.1655484192", "_ga_ABC123XYZ9": "GS2.1.s1772111040$o2$g1$t0$j60$l0$h0"}
DENIED = {"analytics_consent": "denied"}
GRANTED = {"analytics_consent": "granted", "ga_client_id": "50354733.1655484192", "ga_session_id": "1772111040"}


class Storefront(Fake):
    def __init__(self):
        super().__init__()
        self.snippet = SNIPPET
        self.attributes = {}
        self.updates = []
        self.may_update = threading.Event()
        self.may_update.set()

    def answer(self, request):
        if request.path == "/":
            page = f'<!doctype html><link rel="icon" href="data:,">{SHOPIFY}<body>{self.snippet}'
            return Reply(page, headers={"Content-Type": "text/html"})
        if (request.method, request.path) == ("POST", "/fr/cart/update.js"):
            self.updates.append(request.json["attributes"])
            if len(self.updates) == 2:
                self.may_update.wait(10)
            merged = self.attributes | request.json["attributes"]
            self.attributes = {name: value for name, value in merged.items() if value}
        elif request.path != "/fr/cart.js":
            return Reply(status=404)
        return {"attributes": self.attributes, "items": []}


class Visitor:
    def __init__(self, page, shop):
        self.page, self.shop = page, shop

    def set_cookies(self, cookies):
        self.page.context.add_cookies([{"name": k, "value": v, "url": self.shop.url} for k, v in cookies.items()])

    def open(self, query=""):
        self.page.goto(f"{self.shop.url}/{query}")

    def choose(self, analytics):
        self.page.evaluate("analytics => Shopify.customerPrivacy.setTrackingConsent({analytics})", analytics)

    def browse(self, seconds=1):
        for _ in range(seconds):
            self.page.clock.run_for(1000)
            self.page.wait_for_timeout(20)

    def expect_cart(self, attributes):
        for _ in range(200):
            if self.shop.attributes == attributes:
                break
            self.browse()
        assert self.shop.attributes == attributes


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser):
    with Storefront() as shop, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        yield Visitor(page, shop)
        assert errors == []


def test_ids_are_stored_only_with_consent_and_cleared_when_it_is_withdrawn(visitor):
    visitor.shop.attributes = gift = {"gift_wrap": "yes"}
    visitor.set_cookies(COOKIES)
    visitor.open()
    visitor.choose(analytics=False)
    visitor.expect_cart(gift | DENIED)
    assert "50354733" not in str(visitor.shop.updates)
    visitor.choose(analytics=True)
    visitor.expect_cart(gift | GRANTED)
    visitor.choose(analytics=False)
    visitor.expect_cart(gift | DENIED)


def test_cookies_that_come_late_are_picked_up_and_an_unchanged_cart_is_left_alone(visitor):
    visitor.open()
    visitor.choose(analytics=True)
    visitor.expect_cart({"analytics_consent": "granted"})
    visitor.set_cookies(COOKIES | {"_ga_ABC123XYZ9": "GS1.1.1772111040.1.1.1772111050.0.0.0"})
    visitor.expect_cart(GRANTED)
    visitor.shop.updates.clear()
    visitor.open()
    visitor.browse(5)
    assert visitor.shop.updates == []
    # A checkout leaves a new cart.
    visitor.shop.attributes = {}
    visitor.open()
    visitor.expect_cart(GRANTED)


@pytest.mark.parametrize("query", ["", "?asks", "?blocked"])
def test_nothing_is_recorded_without_the_visitors_own_answer(visitor, query):
    visitor.set_cookies(COOKIES)
    visitor.open(query)
    visitor.browse(5)
    assert "/fr/cart.js" in [request.path for request in visitor.shop.requests]
    assert visitor.shop.updates == []


@pytest.mark.parametrize(("before", "after"), [(GRANTED, {}), (DENIED, DENIED)])
def test_when_the_privacy_api_is_blocked_only_a_refusal_stands(visitor, before, after):
    visitor.shop.attributes = before
    visitor.set_cookies(COOKIES)
    visitor.open("?blocked")
    visitor.browse(3)
    visitor.expect_cart(after)


def test_a_slow_grant_does_not_overtake_the_withdrawal(visitor):
    visitor.set_cookies(COOKIES)
    visitor.open()
    visitor.choose(analytics=False)
    visitor.expect_cart(DENIED)
    visitor.shop.may_update.clear()
    visitor.choose(analytics=True)
    while len(visitor.shop.updates) < 2:
        visitor.browse()
    visitor.choose(analytics=False)
    visitor.browse(3)
    assert len(visitor.shop.updates) == 2
    visitor.shop.may_update.set()
    visitor.browse(10)
    assert [update["analytics_consent"] for update in visitor.shop.updates] == ["denied", "granted", "denied"]
    visitor.expect_cart(DENIED)


def test_failed_requests_are_tried_again(visitor):
    visitor.set_cookies(COOKIES)
    visitor.open()
    visitor.choose(analytics=False)
    visitor.expect_cart(DENIED)
    visitor.shop.faults.extend([Reply(status=429), None, Reply(status=500), LOSE_REPLY])
    visitor.choose(analytics=True)
    visitor.expect_cart(GRANTED)


@pytest.mark.parametrize(("measurement_id", "session"), [("", {}), ("G-OTHER", {"ga_session_id": "1700000000"})])
def test_with_two_properties_only_the_named_ones_session_is_stored(visitor, measurement_id, session):
    visitor.shop.snippet = SNIPPET.replace('MEASUREMENT_ID = ""', f'MEASUREMENT_ID = "{measurement_id}"')
    visitor.set_cookies(COOKIES | {"_ga_OTHER": "GS2.1.s1700000000$o1"})
    visitor.open()
    visitor.choose(analytics=True)
    visitor.expect_cart({"analytics_consent": "granted", "ga_client_id": GRANTED["ga_client_id"]} | session)


def test_liquid_would_leave_the_script_as_it_is():
    assert "{{" not in SNIPPET
    assert "{%" not in SNIPPET
