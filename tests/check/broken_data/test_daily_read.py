"""`event_params`: when it is read, what is found in it, and what never leaves the warehouse."""

import re
import sqlite3
import zlib
from contextlib import closing

from gapwatch.check.daily_read import stored_audit
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR
from gapwatch.state.store import read_store
from tests.fakes import damage
from tests.fakes.bigquery import error
from tests.fakes.shop import NOW

MIDNIGHT = NOW.replace(hour=4, minute=40) + DAY


def days_read(bigquery):
    """Of the parameters, since the last call."""
    read = {day for job in bigquery.queries if "event_params" in job.sql for day in re.findall(r"_(2026\d+)`", job.sql)}
    bigquery.queries.clear()
    return sorted(read)


def test_each_day_is_read_once_and_no_address_leaves(shop_with, bigquery, slack, tmp_path):
    faults = damage.EMAILS, damage.without("view_item", "page_location")
    shop = shop_with(*(one.during(NOW + HOUR, NOW + 9 * DAY) for one in faults), in_bigquery=True, events_per_day=3_000)
    assert shop.check()["findings"] == [] and len(days_read(bigquery)) == 5
    assert (shop.check(NOW + 6 * HOUR)["findings"], days_read(bigquery)) == ([], [])
    found = shop.check(MIDNIGHT)["findings"]
    assert days_read(bigquery) == ["20260915"]
    assert len(found) == 2 and all(any(one.finding.items() <= each.items() for each in found) for one in faults)
    # The daily table has come by now.
    assert (shop.check(MIDNIGHT + 15 * HOUR)["findings"], days_read(bigquery)) == (found, [])

    (post,) = slack.posts
    assert "The page is shop.example/account/[email]/orders." in post.text.replace("\u200b", "")
    with read_store(load(tmp_path / "gapwatch.yaml")) as store:
        audit = stored_audit(store, "acme")
    assert (str(audit.last_day), audit.results[0].kind, audit.results[0].grade) == (
        "2026-09-15",
        "personal_data",
        "fail",
    )
    with closing(sqlite3.connect(tmp_path / "gapwatch.db.cache")) as cache:
        cached = cache.execute("SELECT content FROM entries WHERE key LIKE 'tallies%'").fetchall()
    kept = b"".join(zlib.decompress(zlib.decompress(content)) for (content,) in cached)
    assert b"[email]" in kept and b"jane" not in kept + (tmp_path / "gapwatch.db").read_bytes() + post.text.encode()


def test_a_read_that_fails_is_unknown_and_is_made_at_the_next_check(shop_with, bigquery):
    entry = {"required": {"login": "method"}, "read_dimensions": False}
    shop = shop_with(in_bigquery=True, entry=entry, days=1, traffic={"events": {"page_view": 0.3, "login": 0.05}})
    answer = bigquery.answer
    refusal = error(403, "accessDenied", "Access Denied: BigQuery")
    bigquery.answer = lambda request: refusal if b"event_params" in request.body else answer(request)
    assert "access denied" in shop.check(code=3)["error"].lower()
    bigquery.answer = answer
    (finding,) = shop.check(NOW + HOUR / 6)["findings"]
    assert (finding["kind"], finding["event"], finding["field"]) == ("missing_field", "login", "method")
