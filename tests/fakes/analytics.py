"""GA4's Data, Realtime and Admin APIs."""

from collections import Counter
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from gapwatch.core.series import BUCKET
from gapwatch.core.subject import PLATFORM_NAMES
from gapwatch.core.time import Window, midnight
from tests.fakes.server import Fake, Reply


def refusal(code, status, reason=None):
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "googleapis.com"}]
    error = {"code": code, "message": status.lower(), "status": status}
    return Reply({"error": error | ({"details": details} if reason else {})}, code)


class FakeAnalytics(Fake):
    """`reported` and `realtime` hold what each API knows of: dicts of `at`, `eventName` and any other dimension.

    A dict may have a `count`, which is 1 otherwise.
    """

    def __init__(self, zone="UTC"):
        super().__init__()
        self.zone = zone
        self.reported = []
        self.realtime = []
        self.metadata = {}
        self.page_rows = 250_000
        self.links = [{"dailyExportEnabled": True, "streamingExportEnabled": True}]
        # Replies by the end of the path, such as ":runRealtimeReport".
        self.refusals = {}

    @property
    def endpoints(self):
        return {"analytics_data": self.url, "analytics_admin": self.url}

    def answer(self, request):
        for ending, reply in self.refusals.items():
            if request.path.endswith(ending):
                return reply
        if request.path.endswith(":runReport"):
            return self._run_report(request.json)
        if request.path.endswith(":runRealtimeReport"):
            return self._run_realtime_report(request.json)
        if request.path.endswith("/bigQueryLinks"):
            return {"bigqueryLinks": self.links}
        if request.path.startswith("/v1beta/properties/"):
            return {"name": request.path.removeprefix("/v1beta/"), "timeZone": self.zone, "currencyCode": "USD"}
        return refusal(404, "NOT_FOUND")

    def _run_report(self, body):
        first, last = (date.fromisoformat(body["dateRanges"][0][key]) for key in ("startDate", "endDate"))
        events = [
            {"dateHour": f"{local:%Y%m%d%H}"} | event
            for event in self.reported
            if first <= (local := event["at"].astimezone(ZoneInfo(self.zone))).date() <= last
        ]
        return self._table(body, events) | {"metadata": {"timeZone": self.zone} | self.metadata}

    def _run_realtime_report(self, body):
        minutes = body["minuteRanges"][0]
        start, end = minutes.get("startMinutesAgo", 29), minutes.get("endMinutesAgo", 0)
        if not 0 <= end <= start <= 29:
            return refusal(400, "INVALID_ARGUMENT")
        now = datetime.now(UTC).timestamp() // 60
        return self._table(body, [e for e in self.realtime if end <= now - e["at"].timestamp() // 60 <= start])

    def _table(self, body, events):
        names = [dimension["name"] for dimension in body["dimensions"]]
        counts = Counter()
        for event in events:
            if _passes(event, body.get("dimensionFilter")):
                counts[tuple(event.get(name, "(not set)") for name in names)] += event.get("count", 1)
        rows = [
            {"dimensionValues": [{"value": value} for value in key], "metricValues": [{"value": str(count)}]}
            for key, count in sorted(counts.items())
        ]
        page = rows[int(body.get("offset", 0)) :][: min(int(body.get("limit", 10_000)), self.page_rows)]
        headers = {"dimensionHeaders": [{"name": name} for name in names], "metricHeaders": body["metrics"]}
        # An empty report has neither key.
        return headers | ({"rows": page, "rowCount": len(rows)} if rows else {})


def _passes(event, expression):
    match expression:
        case None:
            return True
        case {"andGroup": {"expressions": parts}}:
            return all(_passes(event, part) for part in parts)
        case {"notExpression": part}:
            return not _passes(event, part)
        case {"filter": {"fieldName": name, "inListFilter": {"values": values}}}:
            return event.get(name) in values
    raise NotImplementedError(expression)


def seen_by_ga4(shop, since, until, *, share=1.0, without=(), **dimensions):
    """A generated shop's traffic, faults or not, as `reported` and `realtime` take it."""
    traffic, events = shop.traffic, []
    for day in Window(since, until).days(traffic.zone):
        for name, by_platform in zip(traffic.events, traffic.counts(day).tolist(), strict=True):
            for platform, counts in zip(traffic.platforms, by_platform, strict=True):
                cell = {"eventName": name, "platform": PLATFORM_NAMES[platform]} | dimensions
                for bucket, count in enumerate(counts):
                    at = midnight(day, traffic.zone) + bucket * BUCKET
                    if since <= at < until and name not in without:
                        events.append(cell | {"at": at, "count": round(count * share)})
    return events
