"""Alerts as JSON, for anything that is not Slack."""

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.sender import TIMEOUT_SECONDS, Parcel, Sender
from gapwatch.config.alerts import Webhook
from gapwatch.config.root import Endpoints
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents.incident import Transition
from gapwatch.incidents.public_json import notice_json, transition_json


def connect(settings: Webhook, _: Endpoints) -> Sender:
    return JsonWebhook(settings.url.get_secret_value())


class JsonWebhook(Sender):
    def __init__(self, url: str) -> None:
        self.address = url

    def send(self, parcel: Parcel) -> None:
        from gapwatch.core import http

        body = {
            "text": str(parcel.message),
            "alerts": [transition_json(one) for alert in parcel.alerts for one in _transitions(alert)],
            "notices": [notice_json(notice) for notice in parcel.notices],
        }
        status = http.request("the webhook", "POST", self.address, json=body, timeout=TIMEOUT_SECONDS).status_code
        if status not in range(200, 300):
            raise GapwatchError(f"The webhook answered HTTP {status}.", "Check its url; redirects are not followed.")


def _transitions(alert: Alert) -> list[Transition]:
    """A program sees each problem before its end, even where a person gets one message."""
    return [alert.missed, alert.transition] if alert.missed else [alert.transition]
