"""Slack: incoming webhooks, and the Web API's posting and uploading, with Slack's limits on a message."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

from tests.fakes.server import Fake, Reply

TOKEN = "xoxb-1111-secret-token"
HOOK_SECRET = "s3cretHookPath"


@dataclass
class Post:
    """A message that Slack accepted. `channel` is the name given to `hook`, or the bot's channel."""

    channel: str
    payload: dict
    ts: str

    @property
    def text(self):
        """What a reader sees: the blocks if there are any, else the text."""
        return "\n".join(_texts(self.payload.get("blocks"))) or self.payload["text"]

    @property
    def headline(self):
        return self.payload["text"].splitlines()[0]

    @property
    def thread(self):
        return self.payload.get("thread_ts")


@dataclass
class Upload:
    channel_id: str
    thread: str
    content: bytes


class FakeSlack(Fake):
    """Use `hook(channel)` as a webhook_url, or `api` as endpoints.slack with TOKEN.

    `refusals` maps a channel or an API method to the error word that it answers with.
    """

    def __init__(self):
        super().__init__()
        self.api = f"{self.url}/api"
        self.posts = []
        self.uploads = []
        self.refusals = {}
        self.has_threads = True
        self._files = {}

    def hook(self, channel="agency"):
        return f"{self.url}/services/T000/{channel}/{HOOK_SECRET}"

    @property
    def headlines(self):
        return [post.headline for post in self.posts]

    def posts_in(self, channel):
        return [post for post in self.posts if post.channel == channel]

    def answer(self, request):
        _, kind, *rest = request.path.split("/")
        if kind == "services":
            return self._webhook(rest[1], request.json)
        if kind == "upload":
            self._files[rest[0]] = request.body
            return Reply(f"OK - {len(request.body)}")
        is_json = "json" in request.headers.get("content-type", "")
        arguments = request.query | (request.json if is_json else dict(parse_qsl(request.body.decode())))
        error = self.refusals.get(rest[0]) or self.refusals.get(arguments.get("channel"))
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            error = "invalid_auth"
        result = {"error": error} if error else self._call(rest[0], arguments)
        return {"ok": "error" not in result} | result

    def _webhook(self, channel, payload):
        if channel in self.refusals:
            return Reply(self.refusals[channel], 404)
        if error := over_limits(payload):
            return Reply(error, 400)
        self._accept(channel, payload)
        return Reply("ok")

    def _call(self, method, arguments):
        if method == "auth.test":
            return {"team": "Agency", "user": "gapwatch"}
        if method == "chat.postMessage":
            return self._post_message(arguments)
        if method == "files.getUploadURLExternal":
            file_id = f"F{len(self.requests):06}"
            return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}
        if method == "files.completeUploadExternal":
            if not arguments.get("channel_id", "").startswith("C0"):
                return {"error": "channel_not_found"}
            file_id, content = self._files.popitem()
            self.uploads.append(Upload(arguments["channel_id"], arguments.get("thread_ts"), content))
            return {"files": [{"id": file_id}]}
        return {"error": "unknown_method"}

    def _post_message(self, payload):
        channel = payload["channel"]
        if error := over_limits(payload):
            return {"error": error}
        if payload.get("thread_ts") and not self.has_threads:
            return {"error": "restricted_action_non_threadable_channel"}
        if payload.get("thread_ts") not in (None, *(post.ts for post in self.posts_in(channel))):
            return {"error": "cannot_reply_to_message"}
        return {"channel": f"C0{channel.strip('#').upper()}", "ts": self._accept(channel, payload).ts}

    def _accept(self, channel, payload):
        post = Post(channel, payload, f"1700000000.{len(self.requests):06}")
        self.posts.append(post)
        return post


def _texts(blocks):
    return [part["text"] for block in blocks or () for part in block.get("elements") or [block["text"]]]


def over_limits(payload):
    texts = _texts(payload.get("blocks"))
    if not payload.get("text"):
        return "no_text"
    if len(payload["text"]) > 4000:
        return "msg_too_long"
    if len(payload.get("blocks") or ()) > 50 or not all(1 <= len(text) <= 3000 for text in texts):
        return "invalid_blocks"
    return None
