from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from gapwatch.core.verdict import Verdict
from gapwatch.findings.case import Ending, Settlement
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change, GoogleStatus
from gapwatch.warehouse.table import Table
from tests.fakes.incidents import END, NOW, changed, drop, incident, resolved

LATER = END + timedelta(hours=1)
RECONCILED = {
    "at": LATER,
    "final": False,
    "orders": 50,
    "missing_orders": 40,
    "missing_revenue": {"USD": "1234.50", "EUR": "99.00"},
    "missing_with_client_id": 30,
    "usual_tracking_rate": 0.92,
}
RECOVERED = {
    "at": LATER,
    "table": "shop.recovered.purchases",
    "recovered_purchases": 38,
    "recovered_revenue": {"USD": "1200.00"},
    "by_source": {"shopify": 38},
}
CONFIRMED = incident("acme", drop("purchase"), confirmed=True)
STALLED = incident(verdict=Verdict.PROCESSING)
OVERDUE = incident("acme", drop(kind="daily_overdue", day=date(2026, 9, 14)), verdict=Verdict.PROCESSING, events_lost=0)
EMPTY = incident("acme", drop(kind="reports_empty", day=date(2026, 9, 14)), verdict=Verdict.REPORTING, events_lost=0)


def over(standing, settlement=None, **figures):
    timeline = [changed(standing), resolved(standing)]
    if settlement:
        settled = replace(timeline[-1].incident, settlement=settlement, **figures)
        timeline.append(changed(settled, Change.SETTLED, END + timedelta(days=1)))
    return timeline


@pytest.fixture
def report(gapwatch, keep):
    def run(*timeline, form="json", code=0, **kept):
        ran = gapwatch("incidents", "report", keep(*timeline, **kept), "--format", form, at=LATER, code=code)
        return ran.json if form == "json" and not code else ran

    return run


def ticked(document):
    return {task["task"] for task in document["checklist"] if task["done"]}


def test_the_update_gives_the_real_figures_in_each_currency(report):
    update = report(*over(CONFIRMED), reconcile=RECONCILED)["texts"]["update"]
    assert (
        "Between Tue 15 Sep 14:00 and 17:30 EDT, GA4 did not receive 40 purchases worth 99.00 EUR and 1,234.50 USD."
        in update
    )
    assert "kept taking orders: we have counted 50" in update
    assert "75% of them can be tied to a visitor" in update
    assert "about 8% of orders on a normal day" in update
    assert "may still fall" in update


def test_the_summary_has_cause_length_impact_and_recovery(report):
    summary = report(*over(CONFIRMED, Settlement.LOST), reconcile=RECONCILED | {"final": True}, recover=RECOVERED)[
        "texts"
    ]["final_summary"]
    assert "No purchases were recorded between Tue 15 Sep 14:00 and 17:30 EDT." in summary
    assert "Length: 3 h 30 min." in summary
    assert "We have not established why." in summary
    assert "About 1,240 purchases lost (an estimate)" in summary
    assert "rebuilt 38 purchases worth 1,200.00 USD (95% of those missing) from the shop's orders" in summary
    assert "may still fall" not in summary


def test_nothing_is_said_of_orders_or_recovery_until_they_are_checked(report):
    document = report(changed(incident()))
    texts = " ".join(document["texts"].values())
    for claim in ("orders", "restored", "did not receive", "did not record", "status page", "None", "not known yet"):
        assert claim not in texts
    assert "not over yet" in texts
    assert "4 h 30 min so far" in texts
    assert ticked(document) == set()


def test_an_unconfirmed_hole_is_not_blamed_on_ga4(report):
    update = report(*over(incident()), reconcile=RECONCILED)["texts"]["update"]
    assert "did not reach GA4's export" in update
    assert "did not receive" not in update


def test_orders_matched_midway_cover_only_the_time_until_then(report):
    assert (
        "14:00 and 14:20 EDT, GA4 did not"
        in report(*over(CONFIRMED), reconcile=RECONCILED | {"at": NOW})["texts"]["update"]
    )


def test_a_count_made_before_the_settlement_says_so(report):
    update = report(*over(incident(), Settlement.LOST), reconcile=RECONCILED)["texts"]["update"]
    assert "GA4 did not receive 40 purchases" in update
    assert "counted before Google delivered" in update


def test_a_shop_that_took_no_orders_is_not_said_to_have_gone_on(report):
    assert "orders" not in report(changed(CONFIRMED, orders_since_start=0))["texts"]["update"]


def test_events_that_arrived_late_withdraw_the_earlier_figures(report):
    document = report(*over(incident(), Settlement.ARRIVED_LATE, events_lost=0), reconcile=RECONCILED)
    texts = document["texts"]["update"] + document["texts"]["final_summary"]
    assert "Nothing was lost" in texts
    assert "40 purchases" not in texts
    assert "Confirm that the data has arrived" in ticked(document)


@pytest.mark.parametrize(("rebuilt", "missing", "share"), [(999, 1000, "(99% of"), (1, 1000, "(1% of"), (41, 40, None)])
def test_the_share_recovered_is_never_rounded_to_all_or_put_above_it(report, rebuilt, missing, share):
    kept = {
        "reconcile": RECONCILED | {"missing_orders": missing},
        "recover": RECOVERED | {"recovered_purchases": rebuilt},
    }
    update = report(*over(CONFIRMED), **kept)["texts"]["update"]
    assert share in update if share else "of those missing" not in update


def test_google_is_named_only_by_its_own_feed(report):
    listed = changed(CONFIRMED, google_status=GoogleStatus(NOW, ("Analytics is down.",)))
    quiet = changed(CONFIRMED, Change.WORSENED, LATER, google_status=GoogleStatus(LATER, ()))
    assert "status page reported: “Analytics is down.”" in report(listed, quiet)["texts"]["final_summary"]


def test_the_checklist_for_a_loss_is_ticked_where_known(report):
    opened = changed(CONFIRMED, google_status=GoogleStatus(NOW, ()))
    document = report(opened, resolved(CONFIRMED), reconcile=RECONCILED, recover=RECOVERED)
    assert ticked(document) == {
        "Confirm the failure mode",
        "Check Google's status page",
        "Reconcile the orders",
        "Build the shadow table",
    }
    assert document["checklist"][-2]["note"] == "Time to alert: 20 min. Share recovered: 95%."
    assert "status page" not in document["texts"]["final_summary"]


@pytest.mark.parametrize(
    ("timeline", "summary", "task"),
    [
        (over(STALLED), "GA4's export of events was delayed between Tue 15 Sep 14:00 and 17:30 EDT.", "BigQuery link"),
        ([changed(OVERDUE)], "GA4's daily export for Mon 14 Sep is late.", "BigQuery link"),
        (over(EMPTY), "GA4's reports for Mon 14 Sep were nearly empty.", "Use the export"),
        (
            [changed(incident(is_ga4=False))],
            "No rows have been recorded since Tue 15 Sep 14:00 EDT.",
            "loads the table",
        ),
    ],
)
def test_other_modes_get_their_own_story_and_no_backfill(report, gapwatch, timeline, summary, task):
    document = report(*timeline)
    assert document["summary"] == summary
    tasks = " ".join(one["task"] for one in document["checklist"])
    assert task in tasks
    assert "shadow table" not in tasks
    assert "rebuilt" not in document["texts"]["final_summary"]
    written = gapwatch("incidents", "report", "id-acme", "--format", "markdown", "--html", "page.html", code=0).out
    assert summary in written
    assert "Orders and revenue" not in written + Path("page.html").read_text()


def test_the_new_normal_is_never_called_recovered(report):
    standing = incident("acme", drop(observed=700))
    written = report(changed(standing), resolved(standing, Ending.NEW_NORMAL), form="markdown").out
    assert "There have been fewer events since" in written
    assert "recovered" not in written
    assert "normally again" not in written


def test_the_clients_copy_has_the_story_and_none_of_the_working_notes(gapwatch, keep):
    keep(*over(CONFIRMED), reconcile=RECONCILED, recover=RECOVERED | {"table": "/home/me/purchases.parquet"})
    for flags, has_notes in (((), True), (("--for-client",), False)):
        ran = gapwatch("incidents", "report", "id-acme", "--format", "markdown", "--html", "a.html", *flags, code=0)
        assert ("--for-client" in ran.err) == has_notes
        for written in (ran.out, Path("a.html").read_text()):
            assert all(part in written for part in ("40 purchases", "Timeline", "Evidence"))
            assert {part in written for part in ("Texts to paste", "Checklist", "purchases.parquet")} == {has_notes}
            assert "/home/me" not in written


def test_a_site_with_no_orders_is_promised_no_count_of_them(report):
    for entry, is_shop in (({"orders": {"csv": "orders.csv"}}, True), ({}, False)):
        written = report(*over(CONFIRMED), form="markdown", entry=entry).out
        assert {part in written for part in ("not yet counted", "Orders and revenue", "Nothing has been")} == {is_shop}


@pytest.mark.parametrize(("rebuilt", "why"), [(40, "tax and shipping"), (46, "had not judged")])
def test_figures_that_seem_to_disagree_are_explained(report, rebuilt, why):
    kept = {"reconcile": RECONCILED, "recover": RECOVERED | {"recovered_purchases": rebuilt}}
    assert why in report(*over(CONFIRMED), **kept)["texts"]["update"]


def test_an_open_incidents_loss_is_dated_by_its_last_check(report):
    summary = report(changed(incident("acme", drop(counted_until=NOW))))["texts"]["final_summary"]
    assert "About 1,240 events up to 14:20 EDT (an estimate)." in summary


def test_a_table_is_listed_again_only_if_it_has_changed(report):
    tables = [Table(f"shop.analytics_1.events_2026091{day}", NOW, rows=5) for day in (3, 4)]
    later = (replace(tables[0], rows=None), replace(tables[1], rows=9))
    opened = changed(CONFIRMED, evidence=Evidence(tables=tuple(tables)))
    written = report(opened, replace(resolved(CONFIRMED), evidence=Evidence(tables=later)), form="markdown").out
    assert [written.count(table.name) for table in tables] == [1, 2]


def test_names_stay_text_in_markdown(report):
    name = "<b>*x*</b> [a](b) |\n# h ``` &amp; _y_"
    written = report(*over(incident("acme", drop(name))), form="markdown").out
    tokens = MarkdownIt("commonmark").enable("table").parse(written)
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_inline", "html_block", "link_open", "em_open"} & {token.type for token in tokens + inline}
    assert sum(token.tag == "h1" for token in tokens) == 2
    assert sum(token.type == "fence" for token in tokens) == 3
    assert any(" ".join(name.split()) in child.content for child in inline)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_users_template_replaces_one_text(report, encoding):
    source = "Chère équipe {{ name }},\r\nil manque {{ missing_orders }} ventes, déjà récupérées: {{ recovered_share }}"
    Path("update.j2").write_bytes(source.encode(encoding))
    texts = report(*over(CONFIRMED), entry={"reports": {"update": "update.j2"}}, reconcile=RECONCILED)["texts"]
    assert texts["update"] == "Chère équipe acme,\nil manque 40 ventes, déjà récupérées: [not known yet]"
    assert texts["first_notice"].startswith("A notice about the data for acme.")


@pytest.mark.parametrize(
    ("source", "says"),
    [
        (None, "Cannot read the template"),
        ("Hello\n{% if %}", "mine.j2, line 2"),
        ("{% if is_open %}{{ missing_order }}{% endif %}", "Did you mean 'missing_orders'?"),
        ("{{ missing_orders + 1 }}", "cannot be filled in"),
        ("{{ name.__class__ }}", "unsafe"),
        ("{% include 'gapwatch.yaml' %}", "cannot be filled in"),
        pytest.param("x" * 200_000, "up to 100 KiB", id="huge"),
    ],
)
def test_a_bad_template_is_named_with_its_fault(report, source, says):
    if source:
        Path("mine.j2").write_text(source)
    assert says in report(*over(CONFIRMED), entry={"reports": {"update": "mine.j2"}}, form="html", code=2).err
    assert not list(Path().glob("*.html"))


def test_the_page_is_named_for_the_incident_and_outlives_its_property(gapwatch, keep, configure):
    keep(*over(CONFIRMED))
    configure(properties=[{"name": "other", "dataset": "shop.analytics_2"}])
    assert gapwatch("incidents", "report", "ID-ACME", code=0).out == "Wrote incident-id-acme.html.\n"
    assert "No purchase events were recorded" in Path("incident-id-acme.html").read_text()
    assert "no incident 'nope'" in gapwatch("incidents", "report", "nope", code=2).err
