"""`gapwatch doctor`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from gapwatch.alerts import heartbeat
from gapwatch.alerts.probe import probe_destinations, probe_state
from gapwatch.check.previous_state import PreviousState, cache_source, previous_state
from gapwatch.config.credentials import is_personal
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.detect.stream import HISTORY
from gapwatch.setup.doctor import monitoring, revenue
from gapwatch.setup.doctor.result import ProbeResult, Status, attempt
from gapwatch.state.cache import open_cache
from gapwatch.state.store import read_store


def doctor(
    config: Config,
    entries: Sequence[Property | WatchedTable],
    now: datetime,
    *,
    send_test: bool = False,
    progress: Progress = unreported,
) -> tuple[list[ProbeResult], dict[str, list[ProbeResult]]]:
    """Run the tests of what all entries share, and each entry's own."""
    previous: dict[str, PreviousState] = {}
    # A state that cannot be read is reported by its own test.
    with suppress(GapwatchError), read_store(config) as store:
        previous = {entry.name: previous_state(store, entry, now - HISTORY) for entry in entries}
    with open_cache(config, read_only=True) as cache:

        def work(entry: Property | WatchedTable) -> list[ProbeResult]:
            results = list(
                monitoring.tests(
                    config, entry, now, Memo(cache.load(cache_source(entry))), previous.get(entry.name, PreviousState())
                )
            )
            if isinstance(entry, Property):
                results += monitoring.api_tests(config, entry, now) if entry.ga4_api else ()
                results += revenue.tests(config, entry, now)
            return results

        done = fleet.all_of(entries, work, config.deadline, progress)
    own = {
        entry.name: [ProbeResult("access", Status.FAIL, str(results))]
        if isinstance(results, GapwatchError)
        else results
        for entry, results in zip(entries, done, strict=True)
    }
    return list(_shared_tests(config, list(own), now, send_test)), own


def _shared_tests(config: Config, names: list[str], now: datetime, send_test: bool) -> Iterator[ProbeResult]:
    yield attempt("state", lambda: probe_state(config))
    for label, answer in probe_destinations(config, names, now, send=send_test):
        yield ProbeResult(
            "alerts", Status.FAIL if isinstance(answer, GapwatchError) else Status.OK, f"{label}: {answer}"
        )
    if not any(owner.destinations for owner in (config, *config.watched)):
        yield ProbeResult(
            "alerts", Status.WARN, "There is no slack or notify in the config, so nobody is told of an incident."
        )
    if config.has("heartbeat_url"):
        yield attempt("heartbeat", lambda: _heartbeat(config, send_test))
    yield from _sign_in(config)


def _heartbeat(config: Config, send_test: bool) -> str:
    if config.heartbeat_url and not send_test:
        return "The URL is set. `--send-test` calls it."
    heartbeat.ping(config, succeeded=True)
    return "The service knows the URL, and now expects `check` to call it."


def _sign_in(config: Config) -> Iterator[ProbeResult]:
    # Credentials that cannot be loaded fail the entry's own tests.
    with suppress(GapwatchError):
        if any(is_personal(config.endpoints.bigquery, entry.credentials) for entry in config.watched if not entry.path):
            advice = "For a schedule, make a service account with `gapwatch grant`."
            yield ProbeResult(
                "sign-in", Status.WARN, f"This is a personal login, which may end after 16 hours. {advice}"
            )
