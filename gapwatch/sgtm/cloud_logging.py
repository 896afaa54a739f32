"""Log entries from the Cloud Logging API. It gives 60,000 a minute at best, so the server does the filtering.

It is called over REST: Google's own client needs gRPC, and does not retry its quota error.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import stamina
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import AuthorizedSession

from gapwatch.config.credentials import account_name, google_credentials
from gapwatch.core import http
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress
from gapwatch.core.time import Window, to_micros
from gapwatch.sgtm.entries import LoggedRequest, request_of

SERVICE = "Cloud Logging"
LARGEST_PAGE = 1000
TIMEOUT_SECONDS = 60.0
ATTEMPTS = 3
# The quota is 60 calls a minute, and its error names no wait. These waits add up to more than a minute.
QUOTA_RETRIES = stamina.RetryingCaller(attempts=9, timeout=None, wait_initial=0.5, wait_max=15)


def _is_over_quota(error: BaseException) -> bool:
    return isinstance(error, http.TransientError) and error.status == 429


class CloudLogging:
    """A client for `entries.list` in one project."""

    def __init__(self, endpoint: str, key_file: Path | None, project: str) -> None:
        self._url = f"{endpoint}/v2/entries:list"
        self._credentials = google_credentials(endpoint, key_file)
        self._session = AuthorizedSession(self._credentials, max_refresh_attempts=0)
        self._project = project

    def pages(self, log_filter: str, page_size: int = LARGEST_PAGE) -> Iterator[list[dict[str, Any]]]:
        """The matching entries, a page at a time, oldest first.

        An empty page is not the end: the search ran out of time, and goes on with the next.
        """
        request = {
            "resourceNames": [f"projects/{self._project}"],
            "filter": log_filter,
            "orderBy": "timestamp asc",
            "pageSize": page_size,
        }
        tokens = set()
        while True:
            page = self._patiently(request)
            yield [entry for entry in page.get("entries") or () if isinstance(entry, dict)]
            if not (token := page.get("nextPageToken")):
                return
            if token in tokens:
                raise GapwatchError(f"{SERVICE} sent the same page twice.", "Try again later.")
            tokens.add(token)
            request["pageToken"] = token

    def _patiently(self, request: dict[str, Any]) -> dict[str, Any]:
        def is_fault(error: BaseException) -> bool:
            return isinstance(error, http.TransientError) and not _is_over_quota(error)

        past_faults = stamina.RetryingCaller(attempts=ATTEMPTS, timeout=None).on(is_fault)
        return QUOTA_RETRIES.on(_is_over_quota)(past_faults, self._page, request)

    def _page(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            response = http.request(
                SERVICE, "POST", self._url, session=self._session, timeout=TIMEOUT_SECONDS, json=request
            )
        except GoogleAuthError:
            raise GapwatchError("Google did not accept the credentials.", "Log in again, or renew the key.") from None
        if response.status_code in (401, 403):
            raise GapwatchError(
                f"Cannot read the logs of {self._project} (access denied).",
                f"Enable the Cloud Logging API, and grant roles/logging.viewer to {account_name(self._credentials)}.",
            )
        if response.status_code != 200:
            raise GapwatchError(
                f"{SERVICE} answered HTTP {response.status_code} for {self._project}.", "Check sgtm.project."
            )
        page = http.json_of(SERVICE, response)
        if not isinstance(page, dict):
            raise http.TransientError(f"{SERVICE} sent a reply that is not a page of entries.")
        return page


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def log_filter(service: str, window: Window, only: str | None = None) -> str:
    """The filter for a service's entries in the window.

    With `only`, it leaves out the hits that plainly have another name and no campaign. All doubtful ones are kept.
    """
    terms = [
        f'timestamp>="{_time(window.start)}"',
        f'timestamp<"{_time(window.end)}"',
        f'((resource.type="cloud_run_revision" AND resource.labels.service_name="{service}")'
        f' OR (resource.type="gae_app" AND resource.labels.module_id="{service}"))',
    ]
    if only:
        kept = " OR ".join(f'httpRequest.requestUrl:"{text}"' for text in (f"&en={only}", "utm_", "&cs="))
        terms.append(f'({kept} OR (NOT httpRequest.requestUrl:"&en="))')
    return " AND ".join(terms)


def read_api(
    client: CloudLogging, service: str, window: Window, only: str | None, progress: Progress
) -> Iterator[LoggedRequest]:
    start, end = to_micros(window.start), to_micros(window.end)
    for page in client.pages(log_filter(service, window, only)):
        requests = list(filter(None, map(request_of, page)))
        yield from requests
        if requests:
            progress("Reading Cloud Logging", requests[-1].micros - start, end - start)
