from datetime import UTC, datetime

import pytest

from gapwatch.config.load import load
from gapwatch.core.progress import unreported
from gapwatch.core.time import HOUR, Window
from gapwatch.sgtm.read import SgtmLogs
from tests.fakes.sgtm import MEASUREMENT_ID, START


@pytest.fixture
def sgtm_property(configure):
    def make(sgtm, endpoints=None, measurement_id=MEASUREMENT_ID):
        entry = {"name": "acme", "path": "export", "sgtm": sgtm, "measurement_id": measurement_id}
        config = load(configure(endpoints=endpoints, properties=[entry]))
        return config, config.properties[0]

    return make


@pytest.fixture
def read_logs(sgtm_property):
    """The events and the traffic of the hour from START."""

    def read(sgtm, only=None, now=datetime(2026, 9, 2, tzinfo=UTC), **settings):
        logs = SgtmLogs(*sgtm_property(sgtm, **settings), Window(START, START + HOUR), now, unreported)
        return list(logs.events(only)), logs.traffic

    return read
