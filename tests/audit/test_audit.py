"""`gapwatch audit`, on exports whose faults are counted by hand."""

from dataclasses import replace

import pytest

from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, write_days
from tests.fakes.googlesql import assert_same_rows, assert_valid

HOSTILE = "staging.<b>x</b>';\x1b[2J.shop.co.uk"


def wrong(document):
    checks = document["properties"][0]["checks"]
    return {
        (one["kind"], one["rule"], one["field"] or one["event"]): (one["result"], one["count"])
        for one in checks
        if one["result"] != "pass"
    }


@pytest.fixture(scope="session")
def faulty(visit, sound):
    def leak(second, **params):
        return visit(3, "1", "login", second, params=params)

    return [
        *(row for row in sound if row["event_name"] != "begin_checkout"),
        *(visit(2, f"v{n}", second=300, sale=(None, None)) for n in range(6)),
        *(visit(2, "1", second=400 + 60 * n, sale=("2-1", 41.0)) for n in range(4)),
        *(visit(3, f"c{n}", second=300, sale=(f"c{n}", 5000.0, None)) for n in range(8)),
        *(visit(1, str(n), second=5, params={"page_location": "https://www.shop.co.uk/0"}) for n in range(12)),
        *(visit(3, f"s{n}", host=host) for n, host in enumerate([HOSTILE, "localhost", "spam.example", "shop.de"])),
        visit(3, "p", collected_traffic_source={"manual_source": "www.paypal.com"}, params={"debug_mode": 1}),
        visit(3, "q", collected_traffic_source={"manual_source": "pay.shop.co.uk"}, session=None),
        visit(3, "r", "addToCart", collected_traffic_source={"manual_source": "bbc.co.uk"}),
        visit(3, "t", "jane@mail.example", user_id="Jane@Mail.Example"),
        leak(500, page_location="https://www.shop.co.uk/u/jane%2540mail%252Eexample/x?a=jane"),
        leak(520, page_location="https://www.shop.co.uk/in?e=jane%40mail.example", page_title="Hi jane@mail.example"),
        leak(540, search_term="jane@mail.example", method="password"),
        # None of these is an address.
        leak(
            560, page_location="https://www.shop.co.uk/@shop/logo@2x.png?at=@51.5,-0.1", link_url="mailto:us@shop.co.uk"
        ),
        *(visit(5, None, second=n, privacy_info={"analytics_storage": "No"}) for n in range(2)),
    ]


def test_a_sound_shop_passes_every_check(gapwatch, sound, tmp_path):
    document = gapwatch("audit", "--path", write_days(tmp_path / "ga", sound), "--format", "json", code=0).json
    assert wrong(document) == {} and len(document["properties"][0]["checks"]) == 27


def test_each_fault_is_counted_and_its_sql_gives_the_same_count(gapwatch, configure, bigquery, faulty):
    write_days(bigquery.dataset("p.ga"), faulty)
    acme = {"name": "acme", "dataset": "p.ga", "required": {"login": ["method"], "sign_up": "method"}}
    configure({"bigquery": bigquery.url}, properties=[acme])
    ran = gapwatch("audit", "--format", "json", code=1)
    assert wrong(ran.json) == {
        ("personal_data", "emails", "page_location"): ("fail", 2),
        ("personal_data", "emails", "page_title"): ("fail", 1),
        ("personal_data", "emails", "search_term"): ("fail", 1),
        ("personal_data", "emails", "user_id"): ("fail", 1),
        ("missing_field", "ecommerce", "value"): ("warn", 6),
        ("missing_field", "ecommerce", "transaction_id"): ("warn", 6),
        ("missing_field", "ecommerce", "currency"): ("fail", 8),
        ("missing_field", "parameter", "method"): ("not_checked", None),
        ("duplicated", "ids_in_a_day", "purchase"): ("warn", 4),
        ("duplicated", "repeats", "page_view"): ("warn", 12),
        ("value_shift", "items", "purchase"): ("fail", 8),
        ("value_shift", "days", "purchase"): ("fail", 14),
        ("attribution_lost", "false_referrer", None): ("warn", 2),
        ("funnel_hole", "absent", "begin_checkout"): ("fail", 1),
        ("missing_days", "days", None): ("warn", 1),
        ("staging_hostname", "hosts", None): ("warn", 2),
        ("foreign_hostname", "hosts", None): ("warn", 1),
        ("debug_traffic", "debug_mode", None): ("warn", 1),
        ("no_session", "session", None): ("warn", 1),
        ("similar_names", "spelling", None): ("warn", 1),
    }
    checks = ran.json["properties"][0]["checks"]
    assert [one["count"] for one in checks if one["event"] == "login"] == [3]
    grades = [one["result"] for one in checks]
    assert grades == sorted(grades, key=["fail", "warn", "not_checked", "pass"].index)
    assert "jane" not in ran.out.lower() and "www.shop.co.uk/u/[email]/x" in ran.out
    assert "Cost: 40.0 MiB for 1 export" in ran.err and ran.json["bytes_billed"] == bigquery.bytes_billed

    by_sql = {job.sql for job in bigquery.queries}
    assert "jane" not in str(assert_same_rows(Query("tallies", *by_sql), bigquery)).lower()
    for one in checks:
        if one["result"] in ("fail", "warn") and one["rule"] not in ("days", "absent"):
            rows = list(bigquery.warehouse.query(Query("shown", one["sql"])))
            assert sum(row["row_count"] for row in rows) == one["count"], one["title"]
            assert "jane" not in str(rows).lower()
    for sql in {one["sql"] for one in checks}:
        assert_valid(Query("shown", sql))


def test_bots_a_renaming_and_placeholders(gapwatch, visit, sound, tmp_path):
    names = {"view_item": "viewItem"}
    rows = [
        row | {"event_name": names.get(row["event_name"], row["event_name"])} if row["event_date"] > "20260902" else row
        for row in sound
    ]
    rows = [
        row | {"ecommerce": row["ecommerce"] | {"purchase_revenue": 1.0}} if "ecommerce" in row else row for row in rows
    ]
    rows += [visit(2, f"bot{n}", geo={"country": "Singapore"}, collected_traffic_source=None) for n in range(250)]
    rows += [visit(2, None, second=n, privacy_info={"analytics_storage": "No"}) for n in range(300)]
    document = gapwatch("audit", "--path", write_days(tmp_path / "ga", rows), "--format", "json", code=1).json
    assert (
        wrong(document).items()
        >= {
            ("flood", "standing", None): ("warn", 250),
            ("renamed", "renamed", "view_item"): ("fail", 12),
            ("value_shift", "commonest", "purchase"): ("fail", 18),
            ("attribution_lost", "no_source", None): ("fail", 250),
            ("consent_shift", "no_user", None): ("warn", 300),
            ("consent_shift", "denied", None): ("warn", 300),
        }.items()
    )


def test_what_lacks_its_columns_is_not_checked(gapwatch, tmp_path):
    rows = [event("2026-09-01T10:00Z", name, user=None) for name in ("page_view", "purchase")]
    checks = gapwatch("audit", "--path", write_days(tmp_path / "ga", rows), "--format", "json", code=0).json
    checked = {one["kind"] for one in checks["properties"][0]["checks"] if one["result"] != "not_checked"}
    assert checked == {"missing_days", "export_limit", "similar_names"}


def test_the_queries_are_valid_on_tables_of_2020(gapwatch, configure, bigquery, sound):
    def of_2020(column):
        fields = [of_2020(one) for one in column.fields if one.name not in ("hostname", "item_params")]
        return replace(column, fields=tuple(fields), type="INT64" if "_storage" in column.name else column.type)

    columns = tuple(
        of_2020(one) for one in EVENT_COLUMNS if one.name not in ("collected_traffic_source", "event_dimensions")
    )
    write_days(bigquery.dataset("p.ga"), sound[:1])
    describe = bigquery.warehouse.describe
    bigquery.warehouse.describe = lambda table: replace(describe(table), columns=columns)
    configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.ga", "timezone": "UTC"}])
    for name in ("tallies", "event_counts", "segment_counts"):
        assert_valid(Query(name, gapwatch("sql", "render", name, code=0).out), tables={"p.ga.events_20260901": columns})


def test_a_dry_run_prices_and_reads_nothing(gapwatch, configure, bigquery, sound):
    write_days(bigquery.dataset("p.ga"), sound)
    configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.ga"}])
    assert gapwatch("audit", "--dry-run", "--days", "2", code=0).out.startswith("Cost: 20.0 MiB for 1 export")
    assert bigquery.queries == []


def test_a_fleet_gets_a_page_each_and_hostile_text_stays_text(gapwatch, configure, faulty, sound, tmp_path):
    folders = {
        "../Acme": write_days(tmp_path / "a", faulty),
        "bakery": write_days(tmp_path / "b", sound),
        "gone": "none",
    }
    configure(properties=[{"name": name, "path": path} for name, path in folders.items()])
    ran = gapwatch("audit", "--html", "audit.html", code=3)
    assert "gone: " in ran.err and "\x1b" not in ran.out and "bakery: 27 passed" in ran.out
    assert max(map(len, ran.out.splitlines())) <= 80
    acme, bakery = ((tmp_path / f"audit-{name}.html").read_text() for name in ("acme", "bakery"))
    assert "&lt;b&gt;x" in acme and "<b>" not in acme and "jane" not in acme
    assert "Acme" not in bakery and "None of the checks" in bakery


def test_a_missing_column_is_named_and_a_period_has_both_its_years(gapwatch, tmp_path):
    rows = [event(f"{day}T12:00Z", traffic_source={"source": "google"}) for day in ("2025-12-31", "2026-01-01")]
    said = " ".join(gapwatch("audit", "--path", write_days(tmp_path / "export", rows)).out.split())
    assert "31 Dec 2025 to 1 Jan 2026" in said
    assert "Visits with no source: no collected_traffic_source.manual_source" in said
