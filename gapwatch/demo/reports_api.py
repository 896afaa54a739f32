"""A stand-in for GA4's Data API on this machine, so that the demo can show its reports going empty."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from gapwatch.core.time import DAY, HOUR, Window, midnight
from gapwatch.demo.traffic import Traffic


@contextmanager
def reports_api(traffic: Traffic, until: datetime) -> Iterator[str]:
    """Serves hourly counts that end at `until`, and yields its URL."""
    rows = [
        {
            "dimensionValues": [{"value": f"{hour.astimezone(traffic.zone):%Y%m%d%H}"}],
            "metricValues": [{"value": str(n)}],
        }
        for day in Window(until - 12 * DAY, until).days(traffic.zone)
        for index, n in enumerate(traffic.counts(day).sum(axis=(0, 1)).reshape(-1, 12).sum(axis=1))
        if (hour := midnight(day, traffic.zone) + index * HOUR) < until
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"rows": rows, "rowCount": len(rows)}).encode())

        def log_message(self, *_: object) -> None:
            pass

    # A company's proxy cannot reach this machine.
    os.environ["no_proxy"] = "127.0.0.1"
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
