"""The base of every loopback fake: it records requests, and can be told to fail."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

# Nothing listens on the discard port, so a service that a test forgot to fake fails at once.
CLOSED_PORT = "http://127.0.0.1:9"
HANG = "hang"
CUT_OFF = "cut off"
# The reply comes a byte at a time, and never ends.
TRICKLE = "trickle"
# The request is acted on, but the connection closes before the reply.
LOSE_REPLY = "lose reply"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body or b"{}")


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Fake:
    """Subclasses write `answer`. A fault is a Reply, HANG, TRICKLE, CUT_OFF or LOSE_REPLY.

    `faults` holds one for each of the next requests (None lets one through), and `always` one for all after those.
    """

    def __init__(self):
        self.requests = []
        self.faults = deque()
        self.always = None
        self.closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        """A Reply, HANG, or any other value to send as JSON."""
        raise NotImplementedError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _handler(self):
        fake = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                fake._serve(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = serve  # noqa: N815

            def log_message(self, *_):
                pass

        return Handler

    def _serve(self, http):
        url = urlsplit(http.path)
        body = http.rfile.read(int(http.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = Request(http.command, unquote(url.path), dict(parse_qsl(url.query)), headers, body)
        self.requests.append(request)
        fault = self.faults.popleft() if self.faults else self.always
        if fault is TRICKLE:
            http.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while not self.closed.wait(0.02):
                http.wfile.write(b" ")
            http.close_connection = True
            return
        reply = fault if fault is HANG or isinstance(fault, Reply) else self.answer(request)
        if reply is HANG:
            self.closed.wait(300)
        if reply is HANG or fault is LOSE_REPLY:
            http.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        is_text = isinstance(reply.body, str | bytes)
        content = reply.body if is_text else json.dumps(reply.body)
        content = content.encode() if isinstance(content, str) else content
        http.send_response(reply.status)
        kind = {"Content-Type": "text/plain" if is_text else "application/json"}
        for name, value in (kind | reply.headers | {"Content-Length": len(content)}).items():
            http.send_header(name, str(value))
        http.end_headers()
        http.wfile.write(content[: len(content) // 2] if fault is CUT_OFF else content)
        http.close_connection = http.close_connection or fault is CUT_OFF
