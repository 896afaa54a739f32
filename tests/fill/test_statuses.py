import csv
import io
import sqlite3

from gapwatch.core.time import HOUR, from_micros, to_micros
from tests.fakes import events, shopify
from tests.fakes.measurement import SECRET


def test_the_dry_run_plans_and_calls_no_endpoint(world):
    missing = world.order(30)
    ran = world.run()
    assert ran["mode"] == "dry_run"
    assert [(e["name"], e["kind"], e["status"], e["reason"]) for e in ran["entries"]] == [
        (missing.name, "purchase", "planned", None)
    ]
    assert world.ga4.requests == []


def test_a_planned_order_that_ga4_then_tracks_leaves_the_list(world):
    late = world.order(30)
    world.run()
    world.track(late)
    assert world.run()["entries"] == []
    assert world.history() == {}


def test_approve_shows_what_would_be_sent_and_the_consent_records(world):
    first, second = world.order(30, consent="granted"), world.order(31)
    world.run()
    shown = world.fill("approve", "--first-use").out
    assert first.name in shown
    assert "2 orders planned, worth 80.00 USD; 1 with a consent record." in shown
    assert world.ga4.sent == []
    assert world.run()["mode"] == "sending"
    assert world.ga4.ids == [second.id, first.id]


def test_the_event_is_validated_first_and_holds_no_more_than_it_should(approved):
    order = approved.order(30, client_id="123.456", session_id="1789000000")
    approved.run()
    body = {
        "client_id": "123.456",
        "timestamp_micros": to_micros(order.at),
        "events": [
            {
                "name": "purchase",
                "params": {
                    "transaction_id": order.id,
                    "currency": "USD",
                    "value": 40.0,
                    "tax": 2.0,
                    "shipping": 3.0,
                    "session_id": "1789000000",
                    "engagement_time_msec": 1,
                    "gapfill": 1,
                    "items": [{"item_id": "TEE", "item_name": "Tee", "price": 20.0, "quantity": 2}],
                },
            }
        ],
    }
    assert approved.ga4.sent == [body]
    assert approved.ga4.validated == [body | {"validation_behavior": "ENFORCE_RECOMMENDATIONS"}]
    assert [request.path for request in approved.ga4.requests] == ["/debug/mp/collect", "/mp/collect"]
    assert approved.ga4.requests[1].query == {"measurement_id": "G-ACME", "api_secret": SECRET}
    assert approved.history() == {order.name: "sent"}


def test_the_tags_id_format_and_value_are_followed(approved):
    approved.retag(id_of=lambda order: order.name, extra_value=5)
    order = approved.order(30)
    approved.run()
    assert [(p["transaction_id"], p["value"]) for p in approved.ga4.params] == [(order.name, 45.0)]


def test_an_order_with_no_usable_ids_gets_the_same_made_ones_from_any_ledger(approved):
    approved.order(30)
    approved.order(31, client_id="jo@example.com", session_id="jo@example.com")
    approved.run()
    approved.lose_state()
    approved.fill("approve", "--first-use")
    approved.run()
    assert approved.ga4.sent[:2] == approved.ga4.sent[2:]
    assert len({body["client_id"] for body in approved.ga4.sent}) == 2
    assert "example.com" not in str(approved.ga4.sent)


def test_an_invalid_event_fails_with_ga4s_message_until_it_passes(approved):
    bad, good = approved.order(31), approved.order(30)
    approved.ga4.objections[bad.id] = "Item param [price] is invalid."
    approved.run(code=3)
    assert approved.history() == {bad.name: "failed: Item param [price] is invalid.", good.name: "sent"}
    approved.run(code=0)
    assert approved.ga4.ids == [good.id]
    approved.ga4.objections.clear()
    approved.run()
    assert approved.ga4.ids == [good.id, bad.id]
    assert approved.history()[bad.name] == "sent"


def test_what_is_not_listed_still_has_an_answer(approved):
    answers = {
        approved.order(30, test=True).name: "not listed: test order",
        approved.order(31, cancelled=29).name: "not listed: cancelled",
        approved.order(32, source="pos").name: "not listed: its kind of order is turned off",
        approved.order(33, source="shopify_draft_order").name: "not listed: its kind of order is turned off",
        approved.order(34, tracked=True).name: "tracked",
        approved.order(20).name: "waiting: not yet 26 hours old",
    }
    assert approved.run()["entries"] == []
    assert approved.ga4.requests == []
    for name, answer in answers.items():
        assert approved.fill("status", "--order", name).out == f"{name}: {answer}\n"


def test_one_order_is_found_by_name_number_or_id(approved):
    order = approved.order(30, country="DE")
    approved.run()
    for text in (order.name, order.name[1:], order.id):
        found = approved.json("status", "--order", text)
        assert (found["name"], found["status"], found["reason"]) == (order.name, "skipped", "no confirmed consent (DE)")
    assert approved.json("status", "--order", "#9")["status"] == "unknown"


def test_status_gives_the_mode_counts_revenue_and_rate(approved):
    approved.order(30)
    approved.order(31, consent="denied")
    approved.run()
    approved.fill("pause")
    status = approved.json("status")
    tracked = sum(approved.now - order.at > 26 * HOUR for order in approved.orders) - 2
    assert status["counts"] == {"planned": 0, "sent": 1, "skipped": 1, "failed": 0}
    assert status["revenue_restored"] == {"USD": "40.00"}
    assert status["tracking_rate"] == tracked / (tracked + 2)
    assert "acme: paused (someone ran `gapwatch fill pause`)." in approved.fill("status").out


def test_history_filters_by_status_and_date_and_keeps_formulas_as_text(approved):
    old = approved.order(60, name="=cmd()")
    new = approved.order(30)
    approved.order(31, consent="denied")
    approved.run()
    assert list(approved.history("--status", "SENT")) == [old.name, new.name]
    assert list(approved.history("--status", "sent", "--from", "2026-09-14")) == [new.name]
    assert list(approved.history("--to", "2026-09-14")) == [old.name]
    rows = list(csv.DictReader(io.StringIO(approved.fill("history", "--format", "csv").out)))
    assert [(row["name"], row["reason_code"]) for row in rows][:2] == [("'=cmd()", ""), ("#1027", "declined")]


def test_resume_does_not_end_the_dry_run_nor_approve_a_pause(world):
    modes = [world.json(command)["mode"] for command in ("pause", "resume", "pause", "approve", "resume")]
    assert modes == ["paused", "dry_run", "paused", "paused", "sending"]


def test_fill_is_off_unless_configured(world):
    for key, message in (
        ("fill", "fill is off"),
        ("measurement_id", "needs measurement_id"),
        ("orders", "needs orders"),
    ):
        world.set_up(**{key: None})
        assert message in world.fill("run", code=2).err
    assert not world.state.exists()


def test_looking_creates_no_state(world):
    assert world.json("status")["mode"] == "dry_run"
    assert world.history() == {}
    assert not world.state.exists()


def test_one_broken_property_stops_no_other(approved):
    order = approved.order(30)
    broken = {"name": "beta", "property_id": "2", "measurement_id": "G-BETA", "fill": {"api_secret": "${UNSET}"}}
    approved.set_up(others=[broken, {"name": "gamma", "measurement_id": "${NO_ID}"}])
    ran = approved.gapwatch("fill", "run", "beta", "gamma", "acme", "--format", "json", at=approved.publish(), code=3)
    beta, gamma, acme = ran.json["properties"]
    assert "UNSET" in beta["error"]
    assert "NO_ID" in gamma["error"]
    assert (acme["error"], approved.ga4.ids) == (None, [order.id])


def test_neither_the_secret_nor_a_client_id_is_kept_or_shown(approved):
    order = approved.order(30, client_id="777000.888000")
    approved.ga4.objections[approved.order(31).id] = f"Bad request to ?api_secret={SECRET}"
    ran = approved.fill("run", code=3)
    stored = "\n".join(sqlite3.connect(approved.state).iterdump())
    assert order.name in stored
    for text in (SECRET, "777000"):
        assert text not in stored + ran.out + ran.err


def test_the_metafield_is_written_when_the_answer_changes(world):
    world.set_up(fill={"metafield": True})
    missing, german, young = world.order(30), world.order(31, country="DE"), world.order(2)
    world.run()
    assert world.metafield(world.orders[0]) == "tracked"
    assert world.metafield(missing) == "planned"
    assert world.metafield(german) == "skipped: no confirmed consent (DE)"
    assert world.metafield(young) is None
    world.shopify.metafields.clear()
    world.fill("approve", "--first-use")
    world.run()
    assert (world.metafield(missing), len(world.shopify.metafields)) == ("sent", 1)


def test_a_deleted_order_or_a_missing_scope_loses_no_other_metafield(approved):
    approved.set_up(fill={"metafield": True})
    deleted, missing = approved.orders[3], approved.order(30)
    write = approved.shopify.RESOLVERS["metafieldsSet"]

    def refuse_deleted(fake, parent, metafields):
        places = [str(place) for place, each in enumerate(metafields) if each["ownerId"].endswith(deleted.id)]
        errors = [{"field": ["metafields", place, "ownerId"], "message": "Owner does not exist."} for place in places]
        return {"userErrors": errors} if errors else write(fake, parent, metafields)

    approved.shopify.RESOLVERS = approved.shopify.RESOLVERS | {"metafieldsSet": refuse_deleted}
    approved.shopify.scopes.remove("write_orders")
    assert "write_orders" in approved.run(code=3)["error"]
    approved.shopify.scopes.add("write_orders")
    approved.run()
    assert (approved.metafield(missing), len(approved.shopify.metafields)) == ("sent", len(approved.orders) - 1)


def test_the_buyers_currency_is_followed(approved):
    for row in approved.events:
        row |= events.purchase(from_micros(row["event_timestamp"]), row["ecommerce"]["transaction_id"], 30.0, "EUR")
    approved.order(30)
    for order in approved.orders:
        order.presentment = ("EUR", "0.5")
    approved.run()
    (params,) = approved.ga4.params
    assert (params["currency"], params["value"], params["tax"], params["items"][0]["price"]) == ("EUR", 20, 1, 10)


def test_a_huge_basket_is_cut_to_what_ga4_takes(approved):
    approved.order(30, lines=[shopify.line(sku="ü" * 300, title="ü" * 300)] * 300)
    approved.run()
    assert 50 < len(approved.ga4.params[0]["items"]) < 200
