"""The review as the JSON of `status`, and of the digest that a webhook gets."""

from typing import Any

from gapwatch.audit.output import result_json
from gapwatch.incidents.public_json import incident_json
from gapwatch.status.review import Review, Standing


def document(review: Review) -> dict[str, Any]:
    return {
        "at": review.at.isoformat(timespec="seconds"),
        "days": review.days,
        "properties": [_standing_json(standing, review) for standing in review.standings],
    }


def _standing_json(standing: Standing, review: Review) -> dict[str, Any]:
    checked_at, volume, doubt = standing.record.checked_at, standing.volume, standing.doubt
    failures = standing.audit_failures
    return {
        "name": standing.name,
        "verdict": standing.verdict,
        "severity": standing.open[0].severity if standing.open else None,
        "checked_at": checked_at and checked_at.isoformat(timespec="seconds"),
        "doubt": doubt and doubt.text,
        "doubt_code": doubt and doubt.code,
        "incidents": [incident_json(incident) for incident in standing.incidents],
        "volume": volume
        and {
            "observed": volume.observed,
            "share_of_expected": _rounded(volume.share),
            "by_day": [_rounded(share) for share in volume.shares(review.days)],
        },
        "tracking_rate": _rounded(standing.tracking_rate),
        "tracking": [
            {"date": one.day.isoformat(), "orders": one.total.orders, "missing": one.total.missing}
            for one in standing.tracked_days
        ],
        "audit_failures": None if failures is None else [result_json(result) for result in failures],
        "notes": [remark.text for remark in standing.remarks],
        "note_codes": [remark.code for remark in standing.remarks],
        "silences": [silence.id for silence in standing.silences],
    }


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 3)
