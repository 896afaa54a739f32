"""GA4's Data, Realtime and Admin APIs, through the official clients."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from gapwatch.config.credentials import account_name, google_credentials
from gapwatch.config.root import Endpoints
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy

if TYPE_CHECKING:
    from google.analytics.admin_v1alpha import AnalyticsAdminServiceClient
    from google.analytics.data_v1beta import BetaAnalyticsDataClient

READ_SCOPE = "https://www.googleapis.com/auth/analytics.readonly"
EDIT_SCOPE = "https://www.googleapis.com/auth/analytics.edit"
PAGE_ROWS = 100_000
# Never retried: ten server errors in an hour lock the whole project out of a property.
ONE_ATTEMPT: dict[str, Any] = {"retry": None, "timeout": 15.0}


class ServerError(GapwatchError):
    """A 5xx answer, which counts toward the lock-out."""


@dataclass(frozen=True)
class Report:
    """Event counts by the value of one dimension."""

    counts: Counter[str]
    # GA4 hid or merged rows, so that a missing row proves nothing.
    is_partial: bool = False

    def by_hour(self) -> dict[datetime, int]:
        """For `dateHour`: wall-clock hours in the property's zone, with no offset. `(other)` is left out."""
        return {
            datetime.fromisoformat(f"{label[:8]}T{label[8:]}"): count
            for label, count in self.counts.items()
            if len(label) == 10 and label.isdecimal()
        }


@dataclass(frozen=True)
class ExportLink:
    """A link from GA4 to BigQuery."""

    daily: bool
    streaming: bool
    excluded_events: tuple[str, ...]
    # The IDs of the data streams that are exported. Empty if the link does not say.
    streams: tuple[str, ...] = ()


@dataclass(frozen=True)
class Exported:
    """What a property's BigQuery link lets through. By default, everything."""

    streams: tuple[str, ...] = ()
    excluded_events: tuple[str, ...] = ()

    @classmethod
    def by(cls, links: Sequence[ExportLink]) -> "Exported":
        """Of several links, we cannot tell which is ours, so only what they all export is asked about."""
        streams = [set(link.streams) for link in links if link.streams]
        excluded = {event for link in links for event in link.excluded_events}
        return cls(tuple(sorted(set.intersection(*streams))) if streams else (), tuple(sorted(excluded)))

    @property
    def request_options(self) -> dict[str, Any]:
        filters = [_one_of("streamId", self.streams)] if self.streams else []
        filters += [{"not_expression": _one_of("eventName", self.excluded_events)}] if self.excluded_events else []
        if len(filters) > 1:
            return {"dimension_filter": {"and_group": {"expressions": filters}}}
        return {"dimension_filter": filters[0]} if filters else {}


EVERYTHING = Exported()


class Analytics:
    """One property in GA4's APIs."""

    def __init__(self, endpoints: Endpoints, entry: Property, scope: str = READ_SCOPE) -> None:
        self._endpoints = endpoints
        self._entry = entry
        self._scope = scope
        self.resource = f"properties/{entry.require_id()}"

    def hourly_counts(self, first: date, last: date, only: Exported = EVERYTHING) -> Report:
        return self._report("dateHour", first, last, **only.request_options)

    def transaction_ids(self, first: date, last: date) -> Report:
        """Purchases by transaction ID. Both dates are inclusive, and local to the property."""
        return self._report("transactionId", first, last, dimension_filter=_one_of("eventName", ["purchase"]))

    def realtime_counts(
        self, dimension: str, start_minutes_ago: int, end_minutes_ago: int, only: Exported = EVERYTHING
    ) -> Counter[str]:
        """By `eventName` or `platform`. Both minutes are inclusive."""
        request = (
            self._request(dimension)
            | only.request_options
            | {"minute_ranges": [{"start_minutes_ago": start_minutes_ago, "end_minutes_ago": end_minutes_ago}]}
        )
        with self.explained("Realtime"):
            return _counts(self._data.run_realtime_report(request, **ONE_ATTEMPT).rows)

    def time_zone(self) -> str:
        from google.analytics.admin_v1beta import AnalyticsAdminServiceClient

        with self.explained("Admin"):
            client = AnalyticsAdminServiceClient(**self._connection(self._endpoints.analytics_admin))
            return client.get_property(name=self.resource, **ONE_ATTEMPT).time_zone

    def export_links(self) -> list[ExportLink]:
        with self.explained("Admin"):
            return [
                ExportLink(
                    link.daily_export_enabled,
                    link.streaming_export_enabled,
                    tuple(link.excluded_events),
                    tuple(name.rpartition("/")[2] for name in link.export_streams),
                )
                for link in self.admin_alpha.list_big_query_links(parent=self.resource, **ONE_ATTEMPT)
            ]

    @lazy
    def admin_alpha(self) -> "AnalyticsAdminServiceClient":
        from google.analytics.admin_v1alpha import AnalyticsAdminServiceClient

        return AnalyticsAdminServiceClient(**self._connection(self._endpoints.analytics_admin))

    @contextmanager
    def explained(self, api: str) -> Iterator[None]:
        """Turns whatever the client raises into a cause and a fix."""
        from google.api_core import exceptions
        from google.auth.exceptions import GoogleAuthError
        from google.protobuf.json_format import ParseError

        name = f"GA4's {api} API"
        try:
            yield
        except (exceptions.Forbidden, exceptions.NotFound) as error:
            if "ACCESS_TOKEN_SCOPE_INSUFFICIENT" in str(error):
                raise GapwatchError(
                    f"{name} needs a scope that this login lacks, whatever its role on the property.",
                    "gcloud's own login cannot have it. Use a service account: see `gapwatch grant`.",
                ) from None
            endpoint = self._endpoints.analytics_admin if api == "Admin" else self._endpoints.analytics_data
            account = account_name(self._connection(endpoint)["credentials"])
            role = "an Editor" if self._scope == EDIT_SCOPE else "a Viewer"
            raise GapwatchError(
                f"{name} refused access to {self.resource} (HTTP {int(error.code or 0)}).",
                f"Add {account} to the property as {role}, and enable the API in its Cloud project.",
            ) from None
        except (exceptions.Unauthorized, GoogleAuthError):
            raise GapwatchError(
                f"{name} did not accept the credentials.", f"Renew them, with the scope {self._scope}."
            ) from None
        except exceptions.TooManyRequests:
            raise GapwatchError(f"{name} is out of quota.", "It refills by the hour; other tools share it.") from None
        except exceptions.GoogleAPICallError as error:
            kind = ServerError if isinstance(error, exceptions.ServerError) else GapwatchError
            raise kind(f"{name} answered HTTP {int(error.code or 0)}.", "Try again later.") from None
        except (OSError, ParseError, ValueError):
            raise GapwatchError(f"{name} gave no usable answer.", "Try again later.") from None

    @lazy
    def _data(self) -> "BetaAnalyticsDataClient":
        from google.analytics.data_v1beta import BetaAnalyticsDataClient

        return BetaAnalyticsDataClient(**self._connection(self._endpoints.analytics_data))

    def _connection(self, endpoint: str) -> dict[str, Any]:
        credentials = google_credentials(endpoint, self._entry.credentials, self._scope)
        return {"credentials": credentials, "transport": "rest", "client_options": {"api_endpoint": endpoint}}

    def _request(self, dimension: str) -> dict[str, Any]:
        return {"property": self.resource, "dimensions": [{"name": dimension}], "metrics": [{"name": "eventCount"}]}

    def _report(self, dimension: str, first: date, last: date, **options: Any) -> Report:
        request = self._request(dimension) | options
        request |= {"date_ranges": [{"start_date": str(first), "end_date": str(last)}], "limit": PAGE_ROWS}
        counts: Counter[str] = Counter()
        rows_read, is_partial = 0, False
        with self.explained("Data"):
            while True:
                page = self._data.run_report(request | {"offset": rows_read}, **ONE_ATTEMPT)
                counts.update(_counts(page.rows))
                rows_read += len(page.rows)
                hidden = page.metadata
                is_partial |= hidden.data_loss_from_other_row or hidden.subject_to_thresholding
                is_partial |= bool(hidden.sampling_metadatas)
                if rows_read >= page.row_count:
                    return Report(counts, is_partial or "(other)" in counts)
                if not page.rows:
                    raise GapwatchError("GA4's Data API ended a report early.", "Try again later.")


def _one_of(dimension: str, values: Sequence[str]) -> dict[str, Any]:
    return {"filter": {"field_name": dimension, "in_list_filter": {"values": list(values)}}}


def _counts(rows: Sequence[Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        if not (row.dimension_values and row.metric_values):
            raise ValueError("a row with no cells")
        counts[row.dimension_values[0].value] += int(row.metric_values[0].value)
    return counts
