"""Alerts as JSON, for anything that is not Slack."""

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.sender import TIMEOUT_SECONDS, Parcel, Sender
from gapwatch.config.alerts import Webhook
from gapwatch.config.root import Endpoints
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents.incident import Transition
from gapwatch.incidents.public_json import notice_json, transition_json


def connect(settings: Webhook, _: Endpoints) -> Sender:
    headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
    return JsonWebhook(settings.url.get_secret_value(), headers)


class JsonWebhook(Sender):
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        # One URL may serve several receivers, which a header tells apart.
        self.address = f"{url} {sorted(headers.items())}" if headers else url
        self._url, self._headers = url, headers

    def send(self, parcel: Parcel) -> None:
        from gapwatch.core import http

        body = {
            "text": str(parcel.message),
            "alerts": [transition_json(one) for alert in parcel.alerts for one in _transitions(alert)],
            "notices": [notice_json(notice) for notice in parcel.notices],
        } | ({"status": parcel.status} if parcel.status else {})
        reply = http.request(
            "the webhook", "POST", self._url, json=body, headers=self._headers, timeout=TIMEOUT_SECONDS
        )
        if reply.status_code not in range(200, 300):
            fix = "Check its url and headers; redirects are not followed."
            raise GapwatchError(f"The webhook answered HTTP {reply.status_code}.", fix)


def _transitions(alert: Alert) -> list[Transition]:
    """A program sees each problem before its end, even where a person gets one message."""
    return [alert.missed, alert.transition] if alert.missed else [alert.transition]
