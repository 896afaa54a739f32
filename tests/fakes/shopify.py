"""Shopify's Admin API on loopback.

with FakeShopify() as shopify:
    shopify.orders.append(order(1001, "2026-09-01T14:00Z", total="45.00", attributes={"ga_client_id": "1.2"}))
    configure(endpoints={"shopify": shopify.url}, properties=[{..., "orders": {"shopify": SETTINGS}}])

Every query is validated against shopify.graphql and, if SHOPIFY_ADMIN_SCHEMA names the introspection result of the
whole Admin API (JSON, gzipped or not), against that too.
"""

import gzip
import json
import operator
import os
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import graphql

from tests.fakes.server import Fake, Reply

TOKEN = "shpat_fake0token"
CLIENT_ID, CLIENT_SECRET = "app-id", "shpss_fake0secret"
SETTINGS = {"shop": "acme.myshopify.com", "token": TOKEN}
FIRST_ID = 6_100_000_000_000
TERM = re.compile(r"(created|updated)_at:(>=|<)'([^']+)'")


def _stamp(at):
    at = datetime.fromisoformat(at) if isinstance(at, str) else at
    return at and f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def money(amount, currency="USD", presentment=None):
    """`presentment` is the buyer's currency and its rate, such as ("EUR", "0.9")."""
    code, rate = presentment or (currency, 1)
    return {
        "shopMoney": {"amount": str(amount), "currencyCode": currency},
        "presentmentMoney": {"amount": f"{Decimal(amount) * Decimal(rate):.2f}", "currencyCode": code},
    }


def line(price="40.00", quantity=1, sku="MUG-1", currency="USD", presentment=None, **fields):
    price = money(price, currency, presentment)
    prices = {"originalUnitPriceSet": price, "discountedUnitPriceAfterAllDiscountsSet": price}
    return {"sku": sku, "title": "Mug", "vendor": "Acme", "quantity": quantity} | prices | fields


def order(number, at, total="45.00", *, shipping="5.00", currency="USD", presentment=None, country="US", **fields):
    """An order as Shopify holds it, with the ID FIRST_ID + number.

    `attributes` is a dict and `lines` a list of `line(...)`; any other field goes by its GraphQL name.
    """
    subtotal = Decimal(total) - Decimal(shipping)
    amounts = {
        "totalPriceSet": total,
        "subtotalPriceSet": subtotal,
        "totalTaxSet": 0,
        "totalRefundedSet": 0,
        "totalShippingPriceSet": shipping,
    }
    return {
        "id": f"gid://shopify/Order/{FIRST_ID + number}",
        "name": f"#{number}",
        "number": number,
        "confirmationNumber": f"XP{number}CT",
        "createdAt": _stamp(at),
        "updatedAt": _stamp(at),
        "test": False,
        "sourceName": "web",
        "app": {"name": "Online Store"},
        "tags": [],
        "displayFinancialStatus": "PAID",
        "paymentGatewayNames": ["shopify_payments"],
        "customAttributes": [{"key": key, "value": value} for key, value in fields.pop("attributes", {}).items()],
        "billingAddress": country and {"countryCodeV2": country},
        "refunds": [],
        "lines": [line(subtotal, currency=currency, presentment=presentment)],
        **{name: money(amount, currency, presentment) for name, amount in amounts.items()},
    } | fields


def refund(node, amount, at):
    currency = node["totalPriceSet"]["shopMoney"]["currencyCode"]
    refund_id = f"gid://shopify/Refund/{node['number']}{len(node['refunds'])}"
    node["refunds"].append({"id": refund_id, "createdAt": _stamp(at), "totalRefundedSet": money(amount, currency)})
    refunded = Decimal(node["totalRefundedSet"]["shopMoney"]["amount"]) + Decimal(amount)
    is_whole = refunded >= Decimal(node["totalPriceSet"]["shopMoney"]["amount"])
    node["totalRefundedSet"] = money(refunded, currency)
    node["displayFinancialStatus"] = "REFUNDED" if is_whole else "PARTIALLY_REFUNDED"
    node["updatedAt"] = _stamp(at)


def cancel(node, at):
    node["cancelledAt"] = node["updatedAt"] = _stamp(at)


def error(code, message="The fake was told to fail.", **reply):
    """For `faults` and `always`. Shopify sends its errors with HTTP 200."""
    return Reply({"errors": [{"message": message, "extensions": {"code": code}}]} | reply)


def throttled():
    bucket = {"maximumAvailable": 2000, "currentlyAvailable": 100, "restoreRate": 100}
    return error("THROTTLED", "Throttled", extensions={"cost": {"requestedQueryCost": 300, "throttleStatus": bucket}})


@cache
def _schemas():
    schemas = [graphql.build_schema(Path(__file__).with_suffix(".graphql").read_text())]
    if path := os.environ.get("SHOPIFY_ADMIN_SCHEMA"):
        content = Path(path).read_bytes()
        whole = json.loads(gzip.decompress(content) if path.endswith(".gz") else content)
        schemas.append(graphql.build_client_schema(whole.get("data", whole), assume_valid=True))
    return schemas


@cache
def _parsed(query):
    document = graphql.parse(query)
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    return document, [problem for schema in _schemas() for problem in graphql.validate(schema, document, rules)]


class RefusedError(Exception):
    """Its arguments are the error's code and message."""


class FakeShopify(Fake):
    def __init__(self):
        super().__init__()
        self.orders = []
        self.scopes = {"read_orders", "write_orders"}
        self.is_development_store = False
        # By order ID (gid://…), namespace and key.
        self.metafields = {}
        # A larger `first` costs too much.
        self.largest_page = 250
        # A larger `first` takes too long.
        self.slowest_page = 250
        self.version = None
        self.search_limit = 25_000
        self.token_seconds = 86_399
        self.tokens = {TOKEN}

    @property
    def queries(self):
        return [request.json for request in self.requests if request.path.endswith("graphql.json")]

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            return self._grant(dict(parse_qsl(request.body.decode())))
        if not re.fullmatch(r"/admin/api/\d{4}-\d\d/graphql\.json", request.path):
            return Reply({"errors": "Not Found"}, 404)
        if request.headers.get("x-shopify-access-token") not in self.tokens:
            return Reply({"errors": "[API] Invalid API key or access token"}, 401)
        document, problems = _parsed(request.json["query"])
        if problems:
            return {"errors": [{"message": problem.message} for problem in problems]}
        fragments = {each.name.value: each for each in document.definitions[1:]}
        if request.json["variables"].get("n", 0) > self.slowest_page:
            return Reply("Gateway Timeout", 504)
        try:
            data = self._select({}, document.definitions[0], fragments, request.json.get("variables"))
            return Reply({"data": data}, headers={"X-Shopify-API-Version": self.version or request.path.split("/")[3]})
        except RefusedError as refusal:
            return error(*refusal.args)

    def _grant(self, form):
        if form != {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}:
            return Reply({"error": "invalid_client"}, 400)
        self.tokens.add(token := f"shpat_granted{len(self.tokens)}")
        return {"access_token": token, "scope": ",".join(self.scopes), "expires_in": self.token_seconds}

    def _select(self, value, node, fragments, variables):
        """The fields that were asked for. graphql-core's executor would take most of a large test's time."""
        if value is None or not node.selection_set:
            return value
        if isinstance(value, list):
            return [self._select(each, node, fragments, variables) for each in value]
        selected = {}
        for field in node.selection_set.selections:
            name = field.name.value
            if field.kind == "fragment_spread":
                selected |= self._select(value, fragments[name], fragments, variables)
                continue
            if resolve := self.RESOLVERS.get(name):
                given = field.arguments or ()
                arguments = {each.name.value: graphql.value_from_ast_untyped(each.value, variables) for each in given}
                child = resolve(self, value, **arguments)
            else:
                child = value.get(name)
            selected[name] = self._select(child, field, fragments, variables)
        return selected

    def _need(self, scope, field):
        if scope not in self.scopes:
            raise RefusedError("ACCESS_DENIED", f"Access denied for {field} field. Required access: `{scope}` scope.")

    def _page(self, nodes, first, after):
        if first > self.largest_page:
            raise RefusedError("MAX_COST_EXCEEDED", "Query cost exceeds the single query max cost limit (1000).")
        start = int(after or 0)
        if start + first > self.search_limit:
            raise RefusedError("BAD_REQUEST", "Platform limit for pagination exceeded.")
        info = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
        return {"nodes": nodes[start : start + first], "pageInfo": info}

    def _orders(self, _, first, query, after=None, **__):
        self._need("read_orders", "orders")
        terms = TERM.findall(query)
        if "read_all_orders" not in self.scopes:
            terms.append(("created", ">=", _stamp(datetime.now(UTC) - timedelta(days=60))))
        found = self.orders
        for name, sign, stamp in terms:
            passes = operator.ge if sign == ">=" else operator.lt
            found = [node for node in found if passes(node[f"{name}At"], stamp)]
        return self._page(sorted(found, key=operator.itemgetter("createdAt")), first, after)

    def _customer(self, node):
        self._need("read_customers", "customer")
        return node.get("customer")

    def _set_metafields(self, _, metafields):
        self._need("write_orders", "metafieldsSet")
        if len(metafields) > 25:
            return {"userErrors": [{"field": ["metafields"], "message": "Exceeded the maximum input limit of 25."}]}
        self.metafields |= {(each["ownerId"], each["namespace"], each["key"]): each["value"] for each in metafields}
        return {"metafields": metafields, "userErrors": []}

    RESOLVERS = {  # noqa: RUF012
        "orders": _orders,
        "order": lambda self, _, id: next((node for node in self.orders if node["id"] == id), None),
        "lineItems": lambda self, node, first, after=None: self._page(node["lines"], first, after),
        "customer": _customer,
        "shop": lambda self, _: {"plan": {"partnerDevelopment": self.is_development_store}},
        "currentAppInstallation": lambda self, _: {"accessScopes": [{"handle": each} for each in sorted(self.scopes)]},
        "metafieldsSet": _set_metafields,
    }
