"""Log entries from the Cloud Logging API, which gives 60,000 a minute at best: so the server does the filtering."""

from collections.abc import Iterator
from datetime import UTC, datetime

from gapwatch.core.progress import Progress
from gapwatch.core.time import Window, to_micros
from gapwatch.sgtm.cloud_logging import CloudLogging
from gapwatch.sgtm.entries import LoggedRequest, request_of


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def log_filter(service: str, window: Window, only: str | None = None) -> str:
    """With `only`, leave out the hits that plainly have another name and no campaign. All doubtful ones are kept."""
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
