import gc
import json
import os
import socket
from dataclasses import dataclass

# Google's client reads this at import, and would otherwise probe a metadata address.
os.environ["NO_GCE_CHECK"] = "true"
# As the installed command does, for speed.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
import stamina
import time_machine
from hypothesis import settings
from ruamel.yaml import YAML
from typer.testing import CliRunner

from gapwatch.cli.app import app
from gapwatch.config.root import Endpoints
from gapwatch.core import memory
from gapwatch.warehouse.local import database
from tests.fakes import shop as _shop  # noqa: F401 (it makes the folder that the workers share)
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.events import event, write_days
from tests.fakes.orders_csv import write_orders
from tests.fakes.server import CLOSED_PORT

gc.set_threshold(50_000)
memory.keep_for_reuse()
# Each of several workers has one core.
if "PYTEST_XDIST_WORKER" in os.environ:
    database.THREADS = 1
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Gzip stamps its output with the time, and parallel workers must all give a test the same name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test runs in its own folder, reaches loopback only, and never sleeps between retries."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost", "::1"):
            pytest.fail(f"A test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("GAPWATCH_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "HTTPS_PROXY", "https_proxy", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    with stamina.set_testing(True, attempts=100, cap=True):
        yield


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def gapwatch():
    """Runs the CLI in this process. `at` sets the clock; `code` is the exit code to insist on."""

    def run(*args, at=None, code=None, input=None):
        def invoke():
            return CliRunner().invoke(app, list(map(str, args)), input=input, catch_exceptions=False)

        result = time_machine.travel(at)(invoke)() if at else invoke()
        assert code is None or result.exit_code == code, result.output
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def configure(tmp_path):
    """Writes gapwatch.yaml. Every endpoint that is not given points at a closed loopback port."""

    def write(endpoints=None, **config):
        config["endpoints"] = dict.fromkeys(Endpoints.model_fields, CLOSED_PORT) | (endpoints or {})
        path = tmp_path / "gapwatch.yaml"
        YAML(typ="safe").dump(json.loads(json.dumps(config, default=str)), path)
        return path

    return write


@pytest.fixture
def bigquery(tmp_path):
    """An empty BigQuery. A folder whose tests all need the same tables overrides it."""
    with FakeBigQuery(tmp_path / "bigquery") as fake:
        yield fake


@pytest.fixture
def shop(tmp_path):
    """Writes a shop's export and orders, and returns its entry for the config. It has traffic on 1 and 2 September."""

    def write(orders=(), events=(), name="acme", days=(1, 2), intraday=(), **entry):
        traffic = [event(f"2026-09-{day:02}T12:00Z") for day in days]
        export = write_days(tmp_path / name, [*traffic, *events], intraday)
        source = orders if isinstance(orders, dict) else {"csv": write_orders(tmp_path / f"{name}.csv", orders)}
        return {"name": name, "path": export, "timezone": "UTC", "orders": source} | entry

    return write


@pytest.fixture
def reconcile(gapwatch, configure):
    """Reconciles the entries for 1 September, unless told otherwise."""
    now = "2026-09-20T12:00:00Z"

    def run(*entries, start="2026-09-01", end="2026-09-02", form="json", at=now, code=0, endpoints=None):
        configure(endpoints, properties=entries)
        return gapwatch("reconcile", "--from", start, "--to", end, "--format", form, at=at, code=code)

    return run
