"""Services that the real Apprise talks to: a pager, chats and a mail server. Each URL names its loopback port."""

import ssl
import threading
from datetime import UTC, datetime
from email import message_from_bytes, policy
from socketserver import StreamRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fakes.server import Fake, Reply

KEY = "5ec2e7aa-0000-4000-8000-00000000beef"


class FakePager(Fake):
    """GoAlert. Apprise drives it as it does PagerDuty, by `dedup` and `action=map`, and its URL can name a host."""

    def __init__(self):
        super().__init__()
        self.apprise_url = f"{self.url.replace('http', 'goalert')}/{KEY}"
        # ("open" or "close", the key), in order.
        self.events = []
        # The summary of each page that is open, by its key.
        self.pages = {}

    def answer(self, request):
        if request.headers["authorization"] != f"Bearer {KEY}":
            return Reply(status=401)
        action, key = request.json.get("action", "open"), request.json["dedup"]
        self.events.append((action, key))
        if action == "close":
            self.pages.pop(key, None)
        else:
            self.pages.setdefault(key, request.json["summary"])
        return Reply(status=204)


class FakeChat(Fake):
    """Rooms that take Apprise's plain JSON."""

    def __init__(self):
        super().__init__()
        self._posts = []

    def room(self, name="team"):
        return f"{self.url.replace('http', 'json')}/{name}/{KEY}"

    def said_in(self, name="team"):
        return [text for room, text in self._posts if room == name]

    def answer(self, request):
        self._posts.append((request.path.split("/")[1], f"{request.json['title']}\n{request.json['message']}".strip()))
        return Reply("OK")


class FakeTeams(Fake):
    """A Workflows webhook. Apprise calls one over TLS only, so it has a certificate of its own."""

    def __init__(self, folder):
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(_self_signed(folder / "teams.pem"))
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.apprise_url = f"{self.url.replace('http', 'workflows')}/workflow1/{KEY}?verify=no"

    def answer(self, request):
        return Reply(status=202 if request.query["sig"] == KEY else 401)


def _self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1")
    valid = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid).sign(key, hashes.SHA256())
    secret = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(pem.Encoding.PEM))
    return path


class FakeMail(ThreadingTCPServer):
    """As much of SMTP as it takes to accept a message."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.inbox = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url_for(self, address):
        return f"mailto://127.0.0.1:{self.server_address[1]}?smtp=127.0.0.1&from=gapwatch@agency.example&to={address}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Session(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.inbox.append(message_from_bytes(content, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
