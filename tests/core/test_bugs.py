"""A bug inside one property's check."""

import pytest
import sqlglot

from tests.fakes.events import write_five_events
from tests.fakes.shop import NOW
from tests.fakes.slack import FakeSlack


@pytest.mark.parametrize("is_debugging", [False, True])
def test_its_message_is_shown_only_on_request_and_only_on_stderr(
    gapwatch, configure, monkeypatch, tmp_path, is_debugging
):
    def fail(*_):
        raise KeyError("https://hooks.example/s3cret")

    write_five_events(tmp_path / "export")
    monkeypatch.setattr(sqlglot, "parse_one", fail)
    monkeypatch.setenv("GAPWATCH_DEBUG", "1" if is_debugging else "")
    with FakeSlack() as slack:
        configure(slack={"webhook_url": slack.hook()}, properties=[{"name": "acme", "path": "export"}])
        for _ in range(3):
            ran = gapwatch("check", "--format", "json", at=NOW, code=3)
    assert ran.json["properties"][0]["error"].startswith("Unexpected KeyError at test_bugs.py:")
    assert ("Traceback" in ran.err, "s3cret" in ran.err) == (is_debugging, is_debugging)
    (post,) = slack.posts
    assert "Unexpected KeyError" in post.text
    assert "s3cret" not in ran.out + post.text
