"""A dead man's switch in the style of Healthchecks: the URL for success, and the URL with /fail for failure."""

from urllib.parse import urlsplit

from gapwatch.core import http
from gapwatch.core.errors import GapwatchError

TIMEOUT_SECONDS = 5.0


def ping(url: str, *, succeeded: bool) -> None:
    if not succeeded:
        parts = urlsplit(url)
        url = parts._replace(path=f"{parts.path.rstrip('/')}/fail").geturl()
    response = http.retrying(2)(http.request, "the heartbeat service", "GET", url, timeout=TIMEOUT_SECONDS)
    if not response.ok:
        raise GapwatchError(f"The heartbeat service answered HTTP {response.status_code}.", "Check heartbeat_url.")
