"""Servers that others wrote, on loopback: bqemulator for BigQuery, and fake-gcs-server for Cloud Storage."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.fakes.server import Fake, Reply

HOME = Path(__file__).parents[2] / ".venv/emulators"
START_SECONDS = 90


class Proxy(Fake):
    """Passes each request on, with two things mended that BigQuery takes and the emulator refuses.

    They are the official client's content type for uploads, */*, and the null with which a PATCH deletes a label.
    """

    def __init__(self, target):
        super().__init__()
        self.target = target

    def answer(self, request):
        headers = request.headers | {"accept-encoding": "identity"}
        body = request.body.replace(b"content-type: */*", b"content-type: application/octet-stream")
        if request.method == "PATCH":
            body = re.sub(rb'("gapwatch_\w+": )null', rb'\1""  ', body)
        if headers.get("content-type") == "*/*":
            headers["content-type"] = "application/octet-stream"
        reply = requests.request(
            request.method, self.target + request.path, params=request.query, headers=headers, data=body, timeout=120
        )
        kept = {name: reply.headers[name] for name in ("Content-Type", "Location", "Range") if name in reply.headers}
        return Reply(reply.content, reply.status_code, kept)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, log):
    settings = {"HOME": str(HOME), "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false", "NO_GCE_CHECK": "true"}
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), env=settings, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def bigquery_url(tmp_path_factory):
    port = free_port()
    command = [HOME / "bin/bqemulator", "start", "--rest-port", port, "--grpc-port", free_port()]
    with serving(command, port, tmp_path_factory.mktemp("bigquery") / "log") as url, Proxy(url) as proxy:
        yield proxy.url


@pytest.fixture(scope="session")
def storage_url(tmp_path_factory):
    port, program = free_port(), next(HOME.glob("lib/*/site-packages/fake_gcs*/vendor/*/bin/*"))
    place = ["-host", "127.0.0.1", "-port", port, "-public-host", f"127.0.0.1:{port}"]
    command = [program, "-scheme", "http", "-backend", "memory", *place]
    with serving(command, port, tmp_path_factory.mktemp("storage") / "log") as url:
        requests.post(f"{url}/storage/v1/b", json={"name": "agency-gapwatch"}, timeout=10).raise_for_status()
        yield url
