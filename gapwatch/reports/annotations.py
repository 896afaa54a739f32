"""Notes on GA4's own charts, through the alpha Admin API."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from gapwatch.ga4.api import ONE_ATTEMPT, Analytics

LONGEST_TITLE = 60
LONGEST_DESCRIPTION = 150
LARGEST_PAGE = 200


@dataclass(frozen=True)
class Annotation:
    title: str
    description: str
    # Ends the description, and tells this annotation from every other.
    marker: str
    # Both inclusive, in the property's zone.
    first_day: date
    last_day: date
    is_loss: bool


def add_once(analytics: Analytics, annotation: Annotation) -> bool:
    """Whether it had to be added. The API has no idempotency key, so the existing ones are read first."""
    client = analytics.admin_alpha
    with analytics.explained("Admin"):
        request = {"parent": analytics.resource, "page_size": LARGEST_PAGE}
        existing = client.list_reporting_data_annotations(request, **ONE_ATTEMPT)
        if any(annotation.marker in one.description for one in existing):
            return False
        client.create_reporting_data_annotation(
            {"parent": analytics.resource, "reporting_data_annotation": _body(annotation)}, **ONE_ATTEMPT
        )
    return True


def _body(annotation: Annotation) -> dict[str, Any]:
    first, last = (
        {"year": day.year, "month": day.month, "day": day.day} for day in (annotation.first_day, annotation.last_day)
    )
    when = (
        {"annotation_date": first}
        if first == last
        else {"annotation_date_range": {"start_date": first, "end_date": last}}
    )
    description = _within(annotation.description, LONGEST_DESCRIPTION - len(annotation.marker) - 1)
    return {
        "title": _within(annotation.title, LONGEST_TITLE),
        "description": f"{description} {annotation.marker}",
        "color": "RED" if annotation.is_loss else "BLUE",
        **when,
    }


def _within(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
