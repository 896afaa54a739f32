import csv
import io
from datetime import date, timedelta

import pytest

from gapwatch.core.verdict import Verdict
from gapwatch.ga4.api import ONE_ATTEMPT
from gapwatch.warehouse.protocol import Query
from tests.fakes.analytics import refusal
from tests.fakes.annotations import FakeAnnotations
from tests.fakes.incidents import END, START, changed, drop, incident, resolved
from tests.fakes.server import CUT_OFF, HANG, LOSE_REPLY

ACME = incident("acme", drop("purchase"))
# 01:00 on the next day in New York.
NEXT_DAY = START + timedelta(hours=11)


@pytest.fixture
def ga4():
    with FakeAnnotations() as fake:
        yield fake


@pytest.fixture
def annotate(gapwatch, keep, ga4):
    def prepare(*timeline):
        incident_id = keep(*timeline or (changed(ACME), resolved(ACME)), endpoints=ga4.endpoints)
        return lambda *args, code=0: gapwatch("incidents", "annotate", incident_id, *args, at=NEXT_DAY, code=code)

    return prepare


def test_annotates_once(gapwatch, annotate, ga4):
    run = annotate()
    assert "Would add" in run("--dry-run").out
    assert not ga4.requests
    assert [run("--format", "json").json["status"] for _ in range(2)] == ["added", "exists"]
    (added,) = ga4.annotations
    assert added["name"].startswith("properties/1/")
    assert (added["title"], added["annotationDate"]) == (
        "Data gap: purchase events",
        {"year": 2026, "month": 9, "day": 15},
    )
    assert added["description"].endswith("between Tue 15 Sep 14:00 and 17:30 EDT. (gapwatch id-acme)")
    assert "[x] Annotate the reports" in gapwatch("incidents", "report", "id-acme", "--format", "markdown").out


def test_a_long_name_and_a_second_day_fit(annotate, ga4):
    annotate(changed(incident("acme", drop("x" * 200))))()
    (added,) = ga4.annotations
    assert [day["day"] for day in added["annotationDateRange"].values()] == [15, 16]
    assert added["description"].endswith("… (gapwatch id-acme)")


def test_a_late_table_marks_its_own_day_and_not_the_wait(annotate, ga4):
    late = drop(kind="daily_overdue", day=date(2026, 9, 13))
    annotate(changed(incident("acme", late, verdict=Verdict.PROCESSING)))()
    assert (ga4.annotations[0]["title"], ga4.annotations[0]["annotationDate"]["day"]) == ("Data delay: events", 13)


@pytest.mark.parametrize("fault", [LOSE_REPLY, CUT_OFF])
def test_a_lost_reply_makes_no_second_annotation_even_pages_later(annotate, ga4, fault):
    run = annotate()
    ga4.annotations, ga4.page_size = [{"title": "Sale", "color": 1}] * 5, 2
    ga4.faults.extend([None, None, None, fault])
    run(code=3)
    assert "already has" in run().out
    assert len(ga4.annotations) == 6


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (refusal(403, "PERMISSION_DENIED"), "as an Editor"),
        (refusal(429, "RESOURCE_EXHAUSTED"), "out of quota"),
        (refusal(503, "UNAVAILABLE"), "HTTP 503"),
        (CUT_OFF, "no usable answer"),
        (HANG, "no usable answer"),
    ],
)
def test_nothing_is_added_unless_the_existing_ones_were_read(annotate, ga4, monkeypatch, fault, says):
    run = annotate()
    ga4.faults.append(fault)
    with monkeypatch.context() as patch:
        patch.setitem(ONE_ATTEMPT, "timeout", 0.3 if fault is HANG else 15)
        assert says in run(code=3).err
    assert not ga4.annotations
    assert "Added" in run().out


def test_a_table_cannot_be_annotated(annotate):
    assert "Only GA4 properties" in annotate(changed(incident(is_ga4=False)))(code=2).err


def test_export_is_csv_in_local_time_with_no_formulas(gapwatch, keep):
    hostile = incident("=cmd()")
    keep(changed(hostile), resolved(hostile))
    (row,) = csv.DictReader(io.StringIO(gapwatch("incidents", "export", code=0).out))
    assert (row["name"], row["status"], row["minutes"], row["events_lost"]) == ("'=cmd()", "closed", "210", "1240")
    assert (row["started_at"], row["ended_at"]) == ("2026-09-15T14:00:00-04:00", "2026-09-15T17:30:00-04:00")
    assert gapwatch("incidents", "export", "--format", "json").json["incidents"][0]["name"] == "=cmd()"


def test_export_with_no_incidents_is_a_header(gapwatch, configure):
    configure(properties=[{"name": "acme", "dataset": "shop.analytics_1"}])
    assert gapwatch("incidents", "export", code=0).out.count("\n") == 1


def test_each_property_gets_a_table_of_its_own_days_whatever_befalls_another(gapwatch, keep, configure, bigquery):
    keep(changed(ACME), resolved(ACME, at=NEXT_DAY))
    keep(changed(incident("beta")))
    names = ("denied", "acme", "beta", "calm")
    properties = [{"name": name, "dataset": f"shop.analytics_{number}"} for number, name in enumerate(names)]
    for entry in properties:
        bigquery.dataset(entry["dataset"])
    bigquery.denied.add("shop.analytics_0")
    configure(endpoints={"bigquery": bigquery.url}, properties=properties)

    for _ in range(2):
        assert gapwatch("incidents", "export", "--write", at=END, code=3).err.startswith("denied: ")

    def rows(number):
        table = f"shop.analytics_reporting_{number}.incidents_{number}"
        return bigquery.warehouse.run(Query("test", f"SELECT date, minutes_affected, name FROM `{table}`"))[1]

    assert rows(1) == [(date(2026, 9, 15), 600, "acme"), (date(2026, 9, 16), 60, "acme")]
    assert rows(2) == [(date(2026, 9, 15), 210, "beta")]
    assert rows(3) == []
