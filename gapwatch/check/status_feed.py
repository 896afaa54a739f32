"""What Google itself says is wrong with Analytics."""

from datetime import datetime

from pydantic import BaseModel, TypeAdapter

from gapwatch.core import http
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents.incident import GoogleStatus

SERVICE = "Google's status feed"
FILE = "/incidents.json"
TIMEOUT_SECONDS = 3.0


class _Product(BaseModel):
    title: str | None = None


class _Entry(BaseModel):
    service_name: str | None = None
    affected_products: list[_Product] | None = None
    external_desc: str | None = None
    end: str | None = None

    @property
    def is_about_analytics(self) -> bool:
        names = [self.service_name, *(product.title for product in self.affected_products or ())]
        return any("google analytics" in (name or "").lower() for name in names)


def google_status(endpoint: str, now: datetime) -> GoogleStatus | None:
    """The feed's open Analytics incidents, or None if it could not be read."""
    try:
        response = http.request(SERVICE, "GET", endpoint.removesuffix(FILE) + FILE, timeout=TIMEOUT_SECONDS)
        entries = TypeAdapter(list[_Entry]).validate_json(response.content)
    except (GapwatchError, ValueError):
        return None
    summaries = (
        entry.external_desc or "No details." for entry in entries if entry.is_about_analytics and not entry.end
    )
    return GoogleStatus(now, tuple(" ".join(summary.split())[:300] for summary in summaries)) if response.ok else None
