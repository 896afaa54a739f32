from datetime import datetime

import pytest

from gapwatch.core.time import DAY, HOUR
from tests.fakes.shop import NOW, make_shop, outage

BEGAN = datetime.fromisoformat("2026-09-12T12:00:00-04:00")


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    shop = make_shop(tmp_path_factory.mktemp("export") / "acme", faults=[outage(BEGAN, BEGAN + 6 * HOUR)])
    shop.publish(NOW)
    return shop.folder


def test_healthy_shows_the_steps_a_chart_and_each_event_within_80_columns(gapwatch, export, tmp_path):
    lines = gapwatch("diagnose", "--path", export, at=NOW, code=0).out.splitlines()
    text = " ".join(" ".join(lines).split())
    assert (lines[0], max(map(len, lines))) == ("acme: HEALTHY", 80)
    for part in ("1. Collection ok", "2. Processing ok", "3. Reporting unknown", "█", "09:00 to 10:00", "purchase"):
        assert part in text
    assert "reporting lag" in text
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("at", ["2026-09-12T14:00", "2026-09-12T18:00Z", "2026-09-12 14:00-04:00"])
def test_a_past_moment_is_judged_from_its_daily_table_and_nothing_later(gapwatch, export, at):
    result = gapwatch("diagnose", "--path", export, "--at", at, "--format", "json", at=NOW, code=1).json
    (finding,) = result["properties"][0]["findings"]
    assert datetime.fromisoformat(result["at"]) == BEGAN + 2 * HOUR
    assert (datetime.fromisoformat(finding["started_at"]), finding["observed"]) == (BEGAN, 0)
    assert datetime.fromisoformat(result["properties"][0]["newest_event"]) <= BEGAN


def test_the_moment_before_an_outage_is_healthy(gapwatch, export):
    gapwatch("diagnose", "--path", export, "--at", BEGAN.isoformat(), at=NOW, code=0)


def test_empty_reports_on_the_users_word(gapwatch, export):
    ran = gapwatch("diagnose", "--path", export, "--reports-empty", at=NOW, code=1)
    assert ran.out.startswith("acme: REPORTING")
    during = ("--at", (BEGAN + HOUR).isoformat())
    assert "COLLECTION" in gapwatch("diagnose", "--path", export, "--reports-empty", *during, at=NOW, code=1).out


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        (["--at", "yesterday"], 2, "Use ISO 8601"),
        (["--at", (NOW + DAY).isoformat()], 2, "in the future"),
        (["--at", "2020-01-01T00:00Z"], 3, "The export begins on 2026-08-31"),
        (["--timezone", "Europe/Pariss"], 2, "such as Europe/Paris"),
        (["--dataset", "p.analytics_1"], 2, "exactly one of dataset or path"),
    ],
)
def test_mistakes_name_the_fix(gapwatch, export, arguments, code, says):
    assert says in gapwatch("diagnose", "--path", export, *arguments, at=NOW, code=code).err
