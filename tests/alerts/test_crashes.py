"""Real processes, overlapping and killed, on both kinds of state."""

import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from gapwatch.alerts import alerting
from gapwatch.config.load import load
from gapwatch.incidents import storage as incidents
from gapwatch.state.lease import LEASE_SECONDS
from gapwatch.state.store import read_store
from tests.fakes.incidents import NOW
from tests.fakes.server import HANG
from tests.fakes.shop import COUNTS_ONLY, make_shop, outage
from tests.fakes.storage import BUCKET, FakeStorage

ROOT = Path(__file__).parents[2]
KILLS = int(os.environ.get("GAPWATCH_TEST_KILLS", 5))


@pytest.fixture(params=["gapwatch.db", f"gs://{BUCKET}/prod"])
def config(request, configure, slack):
    entry = {"name": "acme", "path": "export", "timezone": "America/New_York"} | COUNTS_ONLY
    with FakeStorage() as storage:
        yield configure(
            {"storage": storage.url}, state=request.param, slack={"webhook_url": slack.hook()}, properties=[entry]
        )


@pytest.fixture
def start():
    started = []

    def launch(*arguments):
        started.append(subprocess.Popen([sys.executable, "-m", *arguments], cwd=ROOT, stdout=subprocess.PIPE))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def broken_shop(tmp_path):
    now = datetime.now(UTC)
    faults = [outage(now - timedelta(hours=4))]
    make_shop(tmp_path / "export", now, days=9, traffic={"events_per_day": 8000}, faults=faults).publish(now)


def test_overlapping_checks_alert_once(config, broken_shop, start, slack):
    checks = [start("gapwatch", "check", "-c", config) for _ in range(3)]
    assert [process.wait(120) for process in checks] == [0, 0, 0]
    assert len(slack.posts) == 1


def test_a_check_killed_while_it_posts_loses_nothing(config, broken_shop, start, slack, gapwatch):
    slack.faults.append(HANG)
    process = start("gapwatch", "check", "-c", config)
    while not slack.requests and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert (len(slack.requests), slack.posts) == (1, [])
    gapwatch("check", at=time.time() + LEASE_SECONDS + 1, code=0)
    assert len(slack.posts) == 1


def test_kills_at_random_moments_lose_no_alert(config, start, slack):
    moments = random.Random(4)
    for _ in range(KILLS):
        process = start("tests.alerts.endless_runs", config)
        assert process.stdout.readline() == b"ran\n"
        time.sleep(moments.uniform(0, 0.1))
        process.kill()
        process.wait()
    loaded = load(config)
    with time_machine.travel(time.time() + 1), alerting.scheduled(loaded, "check", ["acme"], NOW, print) as run:
        pass
    with read_store(loaded) as store:
        recorded = {
            (incident.id, transition.change == "resolved")
            for incident in incidents.history(store)
            for transition in incidents.timeline(store, incident.id)
        }
    told = Counter((re.search(r"Incident (n\d+)", post.text)[1], "recovered" in post.headline) for post in slack.posts)
    assert not run.failed and len(recorded) >= KILLS
    # One that was over before its opening could go is told in one message.
    late = Counter(re.search(r"Incident (n\d+)", post.text)[1] for post in slack.posts if "now over" in post.headline)
    assert told.keys() | {(incident_id, True) for incident_id in late} == recorded
    # A kill between Slack's answer and the mark repeats that one message.
    assert told.total() - len(told) <= KILLS
