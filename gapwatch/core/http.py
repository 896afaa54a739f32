"""Plain HTTP calls, with a timeout, and errors that never show the URL, since it may be the secret."""

from functools import partial
from http import HTTPStatus
from typing import Any

import requests
import stamina

from gapwatch.core.errors import GapwatchError
from gapwatch.core.watchdog import within

TIMEOUT_SECONDS = 20.0
RETRY_STATUSES = frozenset({429, 500, 502, 503, 504})
LONGEST_WAIT_SECONDS = 30.0

# Its default hook logs each failure.
stamina.instrumentation.set_on_retry_hooks([])


class TransientError(GapwatchError):
    """A failure that may pass. `wait_seconds` is how long the service asked us to wait, if it did."""

    def __init__(self, cause: str, wait_seconds: float | None = None, status: int | None = None) -> None:
        super().__init__(cause, "Try again later.")
        self.status = status
        self.wait_seconds = wait_seconds

    @property
    def is_timeout(self) -> bool:
        return self.status == HTTPStatus.GATEWAY_TIMEOUT


class NoAnswerError(TransientError):
    """The service did not answer in time."""

    @property
    def is_timeout(self) -> bool:
        return True


def _backoff(error: BaseException) -> bool | float:
    if not isinstance(error, TransientError):
        return False
    return True if error.wait_seconds is None else min(error.wait_seconds, LONGEST_WAIT_SECONDS)


def retrying(attempts: int) -> stamina.BoundRetryingCaller:
    """A caller that tries a function again when it raises TransientError."""
    return stamina.RetryingCaller(attempts=attempts, timeout=None).on(_backoff)


def request(
    service: str,
    method: str,
    url: str,
    *,
    session: requests.Session | None = None,
    timeout: float = TIMEOUT_SECONDS,
    **options: Any,
) -> requests.Response:
    """Make one HTTP request. No answer, a 429 or a 5xx raises TransientError; any other reply is returned."""
    subject = service[0].upper() + service[1:]
    send = partial((session or requests).request, method, url, timeout=timeout, allow_redirects=False, **options)
    try:
        # One timeout to connect, and one for the reply.
        response = within(2 * timeout, send)
    except (requests.Timeout, TimeoutError):
        raise NoAnswerError(f"{subject} did not answer within {timeout:g} s.") from None
    except requests.RequestException:
        raise TransientError(f"The connection to {service} failed.") from None
    if response.status_code in RETRY_STATUSES:
        wait = response.headers.get("Retry-After", "")
        raise TransientError(
            f"{subject} answered HTTP {response.status_code}.",
            float(wait) if wait.replace(".", "", 1).isdecimal() else None,
            response.status_code,
        )
    return response


def json_of(service: str, response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise TransientError(f"{service} sent a reply that is not JSON (HTTP {response.status_code}).") from None
