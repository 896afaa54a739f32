"""A dead man's switch in the style of Healthchecks: the URL for success, and the URL with /fail for failure."""

from urllib.parse import urlsplit

from gapwatch.config.root import Config
from gapwatch.core import http
from gapwatch.core.errors import GapwatchError

TIMEOUT_SECONDS = 5.0
# Healthchecks answers these with HTTP 200.
UNKNOWN_URL, IGNORED = "OK (not found)", "OK (rate limited)"


def ping(config: Config, *, succeeded: bool) -> None:
    """Raises TransientError if the service is down, and GapwatchError if it does not know the URL."""
    assert config.heartbeat_url
    url = config.heartbeat_url.get_secret_value()
    if not succeeded:
        parts = urlsplit(url)
        url = parts._replace(path=f"{parts.path.rstrip('/')}/fail").geturl()
    response = http.retrying(2)(http.request, "the heartbeat service", "GET", url, timeout=TIMEOUT_SECONDS)
    answer = response.text.strip()
    if answer == IGNORED:
        raise http.TransientError("The heartbeat service ignored the call, as it has had too many.")
    if answer == UNKNOWN_URL or response.status_code not in range(200, 300):
        said = answer if answer == UNKNOWN_URL else f"HTTP {response.status_code}"
        raise GapwatchError(
            f"The heartbeat service answered {said}, so nobody would hear if `check` stopped.",
            "Copy heartbeat_url from the service again.",
        )
