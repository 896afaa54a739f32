"""An incident's alerts, report, timeline and export tell one story, of what really broke."""

import csv
import io
import re
import sys
from dataclasses import replace

import pytest

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.messages import alerts_message
from gapwatch.config.load import load
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR
from gapwatch.findings.case import Settlement
from gapwatch.incidents import storage
from gapwatch.incidents.evidence import Evidence
from gapwatch.reports.run import load_report_data
from gapwatch.state.store import open_store
from tests.cli.test_terminal import on_terminal
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved
from tests.reports.test_incident_report import LATER, RECONCILED, RECOVERED, over

SAFARI = Subject(where=((("browser", "Safari"),),))
WITH_ORDERS = {"orders": {"csv": "orders.csv"}}


def dead_safari(observed=0):
    details = {"of_visits": 0.3, "of_revenue": None}
    return incident("acme", drop(kind="segment_drop", subject=SAFARI, observed=observed, details=details))


def no_values(observed=64, **fields):
    details = {"signal": "ecommerce", "cases": 64, "usual": [0.01], "usual_ratio": 0}
    finding = drop("purchase", kind="missing_field", field="value", observed=observed, expected=0, details=details)
    return incident("acme", finding, events_lost=0, **fields)


def trace(subject, observed, expected, title=""):
    return Trace(subject, START - HOUR, 3600, (observed,) * 5, (expected,) * 5, title)


@pytest.fixture
def report(gapwatch, keep):
    def run(*timeline):
        return gapwatch("incidents", "report", keep(*timeline), "--for-client", "--format", "markdown", code=0).out

    return run


@pytest.mark.parametrize(("observed", "said"), [(0, "No"), (12, "Almost no"), (600, "Fewer")])
def test_a_stop_is_not_softened(report, observed, said):
    assert f"**{said} events from Safari" in report(*over(dead_safari(observed)))


@pytest.mark.parametrize(("observed", "said"), [(64, "all"), (63, "nearly all"), (40, "most"), (20, "some")])
def test_the_client_hears_how_many_were_broken(report, observed, said):
    assert f"EDT, {said} purchases reached" in report(*over(no_values(observed)))


@pytest.mark.parametrize("standing", [dead_safari(), incident("acme", drop(details={"is_in_daily_table": True}))])
def test_what_was_not_late_is_not_put_in_doubt_again(standing):
    for transition in over(standing):
        told = str(alerts_message([Alert(transition)], transition.at))
        assert re.search("not (just )?late", told) and not re.search("only (be )?late|possibly", told)


def test_only_realtime_confirms(gapwatch, keep):
    shown = gapwatch("incidents", "show", keep(*over(dead_safari(), Settlement.LOST)), code=0).out
    assert "final data lacks about 1,240 events" in shown and "confirmed" not in shown


def test_a_check_that_reads_no_segments_keeps_their_chart(keep, tmp_path):
    total, own = trace(TOTAL, 70, 100), trace(SAFARI, 0, 30)
    later = replace(own, observed=(0,) * 9, expected=(30,) * 9)
    keep(changed(dead_safari(), evidence=Evidence(traces=(total,))))
    config = load(tmp_path / "gapwatch.yaml")
    with open_store(config) as store:
        for traces in ((later, total), (total,)):
            storage.save(store, dead_safari(), Evidence(traces=traces))
    assert load_report_data(config, "id-acme", NOW).traces == [later, total]


def test_broken_data_shades_no_gap_and_has_its_cause_apart(gapwatch, keep, tmp_path):
    traces = trace(Subject("purchase"), 9, 0, "purchases with no value"), trace(TOTAL, 95, 100)
    standing = no_values(cause="A release.")
    keep(changed(standing, evidence=Evidence(traces=traces)), resolved(standing))
    gapwatch("incidents", "report", "id-acme", "--for-client", "--html", "r.html", code=0)
    page = (tmp_path / "r.html").read_text()
    # Each chart is drawn wide and narrow.
    assert (page.count(">Gap<"), page.count(">Incident<")) == (0, 2)
    assert re.search(r"<h2>Cause</h2>\s*<p>A release.</p>", page)


@pytest.mark.parametrize(
    ("reconcile", "recover", "advised"),
    [
        ({"final": True}, {}, []),
        ({"final": False}, {}, ["reconcile"]),
        ({"final": True}, {"at": END - HOUR}, ["recover"]),
        ({"final": True}, {"by_source": {"shopify": 0}}, ["recover"]),
    ],
    ids=["both", "before the daily table", "before the end", "undone"],
)
def test_show_advises_only_what_is_left_to_do(gapwatch, keep, reconcile, recover, advised):
    runs = {"reconcile": RECONCILED | reconcile, "recover": RECOVERED | recover}
    kept = keep(*over(dead_safari(), Settlement.LOST), entry=WITH_ORDERS, **runs)
    shown = gapwatch("incidents", "show", kept, at=LATER + DAY, code=0).out
    assert re.findall(r"gapwatch (\w+) --incident", shown) == advised
    assert re.search(r"(?s)18:30 EDT  Orders were matched with GA4: 40 missing\..* settled", shown)
    assert "Rebuilt 38 purchases." in shown


def test_show_fits_a_terminal(keep):
    code, shown = on_terminal(sys.executable, "-m", "gapwatch", "incidents", "show", keep(*over(no_values())))
    assert code == 0 and 70 < max(map(len, re.sub(r"\x1b\[[\d;]*m", "", shown).splitlines())) <= 80


def test_export_gives_each_incident_its_own_damage(gapwatch, keep):
    restored = RECOVERED | {"restored_purchases": 64, "restored_revenue": {"USD": "6205.68"}}
    keep(*over(no_values(owner="ben", cause="A release.")), reconcile=RECONCILED, recover=restored)
    keep(*over(incident("beta")), reconcile=RECONCILED)
    broken, gap = csv.DictReader(io.StringIO(gapwatch("incidents", "export", code=0).out))
    assert list(broken)[13:16] == ["summary", "owner", "cause"]
    assert (broken["owner"], broken["cause"], broken["figures"][:18]) == ("ben", "A release.", "64 of 64 purchases")
    assert (broken["missing_orders"], broken["restored_revenue"]) == ("", "6,205.68 USD")
    assert (gap["missing_orders"], gap["recovered_purchases"]) == ("40", "")
    rows = gapwatch("incidents", "export", "--format", "json", code=0).json["incidents"]
    assert rows[1]["missing_revenue"] == {"USD": "1234.50", "EUR": "99.00"}
