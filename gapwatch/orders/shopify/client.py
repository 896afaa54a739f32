"""Shopify's Admin GraphQL API."""

import logging
import math
import time
from collections.abc import Mapping
from typing import Any

import requests

from gapwatch.config.orders import Shopify
from gapwatch.core import http
from gapwatch.core.errors import GapwatchError

# The schema that the queries are validated against. Once it is retired, Shopify answers with its oldest version.
API_VERSION = "2026-04"
ATTEMPTS = 5
TOKEN_MARGIN_SECONDS = 60
CREDENTIALS_FIX = "Check orders.shopify's token, or its client_id and client_secret, and that the app is installed."
ACCESS_FIX = (
    "Give the app the scope named there (orders need read_orders), and switch on protected customer data "
    "under Settings > Access requests in the Dev Dashboard."
)
FIXES = {
    401: CREDENTIALS_FIX,
    402: "The shop is frozen until its bill is paid.",
    403: "Check the app's scopes and its IP allowlist, and that it is not paused.",
    404: "Check orders.shopify.shop: it is the myshopify.com address.",
    423: "The shop is locked; its owner must contact Shopify.",
}


class UnknownQueryError(GapwatchError):
    """This version of the API has no answer to the query. Neither access nor load is at fault."""


class TooCostlyError(GapwatchError):
    """The query asks for too much at once. Waiting will not help, but a smaller page will."""


class ShopifyClient:
    """A client for one shop, which renews its token and waits when it is throttled."""

    def __init__(
        self, shop: Shopify, endpoint: str | None, *, attempts: int = ATTEMPTS, timeout: float = http.TIMEOUT_SECONDS
    ) -> None:
        self._shop = shop
        self._url = f"{endpoint or f'https://{shop.shop}'}/admin"
        self._attempts = attempts
        self._timeout = timeout
        self._session = requests.Session()
        self._token = shop.token.get_secret_value() if shop.token else ""
        self._token_expiry = math.inf if shop.token else -math.inf
        self._version = API_VERSION

    def graphql(
        self, query: str, variables: Mapping[str, object] | None = None, *, can_shrink: bool = False
    ) -> dict[str, Any]:
        """Run a query, and return its `data`. Passing faults are retried, so a mutation must be safe to repeat.

        With `can_shrink`, running out of time raises TooCostlyError: a large page can, well within the limit on cost.
        """
        body = {"query": query, "variables": dict(variables or {})}

        def ask() -> dict[str, Any]:
            try:
                return self._ask(body)
            except http.TransientError as error:
                if can_shrink and error.is_timeout and self._attempts > 1:
                    raise TooCostlyError(error.cause) from None
                raise

        return http.retrying(self._attempts)(ask)

    def _post(self, path: str, **options: Any) -> requests.Response:
        url = f"{self._url}/{path}"
        return http.request("Shopify", "POST", url, session=self._session, timeout=self._timeout, **options)

    def _renew_token(self) -> None:
        assert self._shop.client_secret
        form = {
            "grant_type": "client_credentials",
            "client_id": self._shop.client_id,
            "client_secret": self._shop.client_secret.get_secret_value(),
        }
        response = self._post("oauth/access_token", data=form)
        match http.json_of("Shopify", response) if response.status_code == 200 else None:
            case {"access_token": str(token), **grant} if token.isascii() and token.isprintable():
                self._token = token
                seconds = grant.get("expires_in")
                lifetime = seconds if isinstance(seconds, int | float) else math.inf
                self._token_expiry = time.time() + lifetime - TOKEN_MARGIN_SECONDS
            case _:
                raise GapwatchError(
                    f"Shopify refused the client credentials for {self._shop.shop} (HTTP {response.status_code}).",
                    "Check client_id and client_secret. The app must be installed, and of the shop's own organisation.",
                )

    def _ask(self, body: Mapping[str, object]) -> dict[str, Any]:
        if time.time() >= self._token_expiry:
            self._renew_token()
        response = self._post(
            f"api/{API_VERSION}/graphql.json", json=body, headers={"X-Shopify-Access-Token": self._token}
        )
        if response.status_code != 200:
            cause = f"Shopify answered HTTP {response.status_code} for {self._shop.shop}."
            raise GapwatchError(cause, FIXES.get(response.status_code, CREDENTIALS_FIX))
        self._note_version(response.headers.get("X-Shopify-API-Version", self._version))
        match http.json_of("Shopify", response):
            # With errors, `data` may be partial, and a partial list of orders would read as a complete one.
            case {"errors": errors} as reply if errors:
                raise self._failure(errors if isinstance(errors, list) else [errors], reply)
            case {"data": dict(data)}:
                return data
        raise http.TransientError("Shopify sent a reply with no data.")

    def _note_version(self, version: str) -> None:
        if version != self._version:
            self._version = version
            logging.getLogger("gapwatch").warning(
                "Shopify has retired API version %s, and answers as %.20s, which gapwatch was not tested against. "
                "Upgrade gapwatch.",
                API_VERSION,
                version,
            )

    def _failure(self, errors: list[Any], reply: Mapping[str, Any]) -> GapwatchError:
        described = [error if isinstance(error, dict) else {"message": error} for error in errors]
        codes = {(error.get("extensions") or {}).get("code") for error in described}
        message = str(described[0].get("message")).replace(self._token, "…")[:300].rstrip(".")
        if "MAX_COST_EXCEEDED" in codes:
            return TooCostlyError(f"Shopify refused a query as too costly: {message}.")
        if "THROTTLED" in codes:
            return http.TransientError("Shopify keeps throttling this app.", _throttle_seconds(reply))
        if "INTERNAL_SERVER_ERROR" in codes:
            return http.TransientError("Shopify reported an internal error.")
        if "ACCESS_DENIED" in codes:
            return GapwatchError(f"Shopify refused the query: {message}.", ACCESS_FIX)
        return UnknownQueryError(f"Shopify refused the query: {message}.")


def _throttle_seconds(reply: Mapping[str, Any]) -> float | None:
    """How long the app's bucket of points takes to refill enough."""
    try:
        cost = reply["extensions"]["cost"]
        bucket = cost["throttleStatus"]
        return max(float((cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / bucket["restoreRate"]), 0.1)
    except (KeyError, TypeError, ZeroDivisionError):
        return None
