"""Both pages in a real browser, the incident's made by `check` from a generated export."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.fakes.browser import chromium
from tests.fakes.events import event, write_table
from tests.fakes.shop import NOW, make_shop, outage

HOSTILE = "</svg><script>window.ran=1</script><img src=//x.test/a>$x^$"
LONG = "W" * 200
PHONE, DESKTOP = 320, 1100


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a page, and checks what must hold of every one, on a phone, a desktop and paper. Returns the tab."""

    def open_page(name):
        tab, requests, complaints = browser.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        # The page's own security policy would report here anything that it had to block.
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto(address := Path(name).resolve().as_uri())
        for width, media, shown in (
            (PHONE, "screen", "narrow"),
            (DESKTOP, "print", "wide"),
            (DESKTOP, "screen", "wide"),
        ):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(media=media)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert {chart.get_attribute("class") for chart in tab.locator("svg:visible").all()} == {shown}
        assert tab.locator("script, img, iframe").count() == 0
        assert (requests, complaints) == ([address], [])
        return tab

    return open_page


def card(tab, label):
    return tab.locator(".cards > div", has=tab.get_by_text(label, exact=True)).locator(".value").inner_text()


def test_the_real_time_page(gapwatch, configure, visit, tmp_path):
    devices = ["mobile", "desktop", HOSTILE, LONG, "_tv", "watch", "car"]
    # Three users, each seen in every interval, on every device and in every country.
    rows = [
        event(f"2026-09-15T09:{minute}", user=user, session=1, device={"category": device}, geo={"country": country})
        for minute in (10, 20)
        for user in "abc"
        for device in devices
        for country in (HOSTILE, LONG)
    ]
    write_table(tmp_path / "export", "events_intraday_20260915", rows)
    entry = {"name": HOSTILE, "path": "export", "timezone": "UTC", "realtime": {"events": [LONG[:90]]}}
    configure(properties=[entry])
    gapwatch("realtime", "--html", "today.html", at=NOW, code=0)

    tab = visit("today.html")
    assert tab.locator("h1").inner_text() == HOSTILE
    assert [card(tab, label) for label in ("Users", "Sessions", "Page views")] == ["3", "3", "84"]
    assert "Peak users: 3, at " in tab.inner_text("body")
    assert tab.locator("tbody tr").first.locator("td").all_inner_texts() == [HOSTILE, "3", "3", "42", "0"]
    labels = tab.locator("svg.wide text").all_text_contents()
    assert max(int(label) for label in labels if label.isdecimal()) == 3
    assert {"mobile", "desktop", "2 other devices"} <= set(labels)


def test_the_incident_page_from_alert_to_settlement(gapwatch, configure, visit, tmp_path):
    start = NOW.replace(second=0)
    traffic = {"events_per_day": 30_000, "events": {"page_view": 0.85, HOSTILE: 0.15}}
    shop = make_shop(
        tmp_path / "export", traffic=traffic, faults=[outage(start, start + timedelta(hours=3), event=HOSTILE)]
    )
    configure(properties=[{"name": LONG[:80], "path": "export", "timezone": "America/New_York", "events": [HOSTILE]}])
    for hours in (1, 4, 30):
        shop.publish(now := NOW + timedelta(hours=hours))
        gapwatch("check", at=now, code=0)
    (found,) = gapwatch("incidents", "export", "--format", "json").json["incidents"]
    shutil.rmtree(tmp_path / "export")
    gapwatch("incidents", "report", found["id"], "--html", "report.html", at=now, code=0)

    tab = visit("report.html")
    assert tab.locator(".state").text_content() == "Settled: lost"
    assert f"{HOSTILE} events" in tab.locator(".summary").inner_text()
    assert card(tab, "Events lost") == f"≈ {found['events_lost']:,}"
    assert {"Observed", "Expected", "Gap", "14:00"} <= set(tab.locator("svg.wide text").all_text_contents())
    assert tab.locator("blockquote").count() == 3
    assert tab.get_by_label("Keep the evidence").is_checked()
    assert not tab.get_by_label("Tell the client").is_checked()
    assert "events_intraday_20260915" in tab.locator(".listing").first.inner_text()
    assert "COUNT(*)" in tab.locator("pre").first.text_content()
