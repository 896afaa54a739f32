"""`status --html`, in a real browser."""

import re

from tests.fakes.browser import chromium
from tests.fakes.shop import NOW

HOSTILE = '"></script><script>window.ran=1</script>' + "W" * 38


def test_the_page_sorts_and_filters_and_fits_a_phone_and_paper(fleet, gapwatch, tmp_path):
    fleet({HOSTILE: {}})
    gapwatch("incidents", "ack", "down", "--by", "<img src=//x.test/a>", at=NOW, code=0)
    gapwatch("status", "--html", "status.html", at=NOW, code=0)
    with chromium() as browser:
        tab, requests, complaints = browser.new_page(viewport={"width": 320, "height": 700}), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto(address := (tmp_path / "status.html").as_uri())
        names = tab.locator("h2:visible").all_inner_texts

        assert names() == ["down", HOSTILE, "mended", "well"]
        assert tab.evaluate("[document.documentElement.scrollWidth, window.ran]") == [320, None]
        assert [tab.locator(part).count() for part in ("svg", "rect", ".incident", "img")] == [3, 2, 2, 0]
        healthy = tab.locator(".cards > div", has_text="Healthy now").locator("dd").first.inner_text()
        assert int(healthy) == tab.locator(".outcome.ok").count() == 2
        tab.select_option("[name=sort]", "size")
        assert names() == ["well", "down", "mended", HOSTILE]
        tab.select_option("[name=show]", label="Had an incident")
        assert (names(), tab.inner_text("#shown")) == (["mended"], "Showing 1 of 4.")
        tab.select_option("[name=show]", label="All")
        tab.fill("[name=find]", "OWNER <img")
        assert names() == ["down"]
        tab.emulate_media(media="print")
        assert tab.locator("form").is_hidden() and tab.locator("svg:visible").count() == 1
        assert (requests, complaints) == ([address], [])

    # A long period is drawn by the day, and the shops have about 6,000 events in one.
    gapwatch("status", "well", "--days", "31", "--html", "month.html", at=NOW, code=0)
    assert re.search(r"Up to [67],\d{3} events a day", (tmp_path / "month.html").read_text())
