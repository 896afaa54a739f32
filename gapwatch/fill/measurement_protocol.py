"""GA4's Measurement Protocol."""

from typing import Any

import requests
from pydantic import SecretStr

from gapwatch.core import http
from gapwatch.core.errors import GapwatchError

SERVICE = "GA4's Measurement Protocol"
VALIDATION_ATTEMPTS = 3
LONGEST_MESSAGE = 500


class MeasurementProtocol:
    """A client that validates and sends events for one data stream."""

    def __init__(self, endpoint: str, measurement_id: str, api_secret: SecretStr) -> None:
        self._endpoint = endpoint
        self._credentials = {"measurement_id": measurement_id, "api_secret": api_secret.get_secret_value()}
        self._session = requests.Session()

    def objection(self, body: dict[str, Any]) -> str | None:
        """What GA4 finds wrong with the event, in its own words. Nothing is recorded, and the secret is not checked."""
        strict = body | {"validation_behavior": "ENFORCE_RECOMMENDATIONS"}
        return http.retrying(VALIDATION_ATTEMPTS)(self._validate, strict)

    def send(self, body: dict[str, Any]) -> None:
        """Send the event once, and never again: one whose request failed may still have arrived."""
        self._post("/mp/collect", body)

    def _validate(self, body: dict[str, Any]) -> str | None:
        reply = http.json_of(SERVICE, self._post("/debug/mp/collect", body))
        messages = reply.get("validationMessages") if isinstance(reply, dict) else None
        if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
            raise http.TransientError(f"{SERVICE} did not say whether the event is valid.")
        text = " ".join(str(message.get("description") or message) for message in messages)
        return text.replace(self._credentials["api_secret"], "…")[:LONGEST_MESSAGE] or None

    def _post(self, path: str, body: dict[str, Any]) -> requests.Response:
        response = http.request(
            SERVICE, "POST", self._endpoint + path, session=self._session, params=self._credentials, json=body
        )
        if response.status_code // 100 != 2:
            raise GapwatchError(
                f"{SERVICE} answered HTTP {response.status_code}.",
                "Check endpoints.measurement_protocol, and any proxy in between.",
            )
        return response
