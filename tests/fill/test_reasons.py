import json
import sqlite3
from contextlib import closing

import pytest

from gapwatch.core.time import MINUTE
from gapwatch.fill.reasons import FillReason
from gapwatch.fill.wording import SENTENCES
from tests.fakes import shopify
from tests.fakes.server import Reply
from tests.fill.released_histories import HISTORIES, every_answer, held_by_unmatched_ids
from tests.fill.world import DOCS


def test_consent(approved):
    approved.set_up(fill={"consent_countries": "ca"})
    order = approved.order
    expected = {
        order(30, consent="denied").name: "skipped: the buyer declined analytics",
        order(31, country="FR").name: "skipped: no confirmed consent (FR)",
        order(32, country="GB").name: "skipped: no confirmed consent (GB)",
        order(33, country="CH").name: "skipped: no confirmed consent (CH)",
        order(34, country="RE").name: "skipped: no confirmed consent (RE)",
        order(35, country="CA").name: "skipped: no confirmed consent (CA)",
        order(36, country="US", ships_to="NO").name: "skipped: no confirmed consent (NO)",
        order(37, country=None).name: "skipped: no confirmed consent (unknown country)",
        order(38, country="ZZ").name: "skipped: no confirmed consent (unknown country)",
        order(39, country="US", consent="opt-out").name: "skipped: the buyer declined analytics",
        order(40, country="US", consent="reject").name: "skipped: the buyer declined analytics",
        order(41, country="US", consent="nein").name: "skipped: its consent attribute is a word that may be a refusal",
        order(42, country="DE", consent="granted").name: "sent",
        order(43, country=None, consent="granted").name: "sent",
        order(44, country="US").name: "sent",
    }
    approved.run()
    assert approved.history() == expected
    assert len(approved.ga4.sent) == 3


def test_orders_whose_money_never_came_or_went_back_and_those_of_no_tag_are_not_sent(approved):
    order = approved.order
    unpaid = [order(30 + index, status=status) for index, status in enumerate(["PENDING", "VOIDED", "EXPIRED"])]
    refunded, marketplace = order(34, refunds=[(2, "45.00")]), order(35, source="amazon", app="Amazon")
    partly_refunded = order(36, refunds=[(2, "5.00")])
    approved.run()
    assert approved.ga4.ids == [partly_refunded.id]
    answers = [
        approved.json("status", "--order", each.name)["reason_code"] for each in (*unpaid, refunded, marketplace)
    ]
    assert answers == ["unpaid"] * 3 + ["refunded", "kind_off"]


def test_the_tags_own_item_ids_and_the_servers_client_ids_are_followed(approved):
    approved.events.clear()
    for number, order in enumerate(approved.orders):
        approved.track(order, user=f"99.{number}", items=[{"item_id": "shopify_US_1_2", "item_name": "Tee"}])
    approved.order(30, client_id=approved.orders[3].client_id)
    approved.run()
    (body,) = approved.ga4.sent
    assert (body["client_id"], approved.ga4.params[0]["items"][0]["item_id"]) == ("99.3", "shopify_US_1_2")


def test_the_consent_attribute_can_be_renamed(approved):
    approved.set_up(fill={"consent_attribute": "cmp"})
    yes = approved.order(30, country="DE", attributes={"cmp": "granted"})
    approved.order(31, attributes={"cmp": "denied"})
    approved.run()
    assert approved.ga4.ids == [yes.id]


def test_a_refusal_stands_when_the_attribute_is_later_lost(approved):
    order = approved.order(30, consent="denied")
    approved.run()
    order.consent = None
    approved.run()
    assert approved.history() == {order.name: "skipped: the buyer declined analytics"}


def test_a_refusal_in_the_sgtm_hit_counts(approved, tmp_path):
    refused, agreed = approved.order(30), approved.order(32)
    entries = [
        {
            "timestamp": order.at.isoformat(),
            "httpRequest": {
                "requestMethod": "GET",
                "status": 200,
                "requestUrl": f"https://t.example/g/collect?v=2&tid=G-ACME&cid=1.1&gcs={gcs}&en=purchase"
                f"&ep.transaction_id={order.id}",
            },
        }
        for order, gcs in ((refused, "G100"), (agreed, "G111"))
    ]
    (tmp_path / "hits.json").write_text(json.dumps(entries))
    approved.set_up(sgtm={"file": "hits.json"})
    approved.run()
    assert approved.history() == {refused.name: "skipped: the buyer declined analytics", agreed.name: "sent"}


@pytest.mark.parametrize("transaction_id", [None, "(not set)", "in-a-format-of-its-own"])
def test_an_order_that_may_be_a_purchase_with_no_usable_id_is_skipped(approved, transaction_id):
    near, far = approved.order(30), approved.order(32)
    approved.purchase(near.at + 20 * MINUTE, transaction_id)
    approved.run()
    assert approved.history() == {near.name: "skipped: may be a purchase that GA4 has with no ID", far.name: "sent"}


def test_a_purchase_with_no_id_is_the_order_of_its_client(approved):
    order = approved.order(30, client_id="5.5")
    approved.purchase(order.at, None, user="5.5")
    assert approved.run()["entries"] == []


def test_an_unmatched_purchase_is_another_buyers_only_if_its_time_differs_too(approved):
    order, retagged = approved.order(30, client_id="5.5"), approved.order(33, client_id="7.7")
    approved.purchase(order.at + 15 * MINUTE, "from-the-app", user="6.6")
    approved.track(retagged, transaction_id="from-a-new-tag", user="8.8")
    approved.run()
    assert approved.ga4.ids == [order.id]


def test_channels_by_default(approved):
    expected = {
        approved.order(30, source="2329312", app="Facebook & Instagram").name: "in-app checkout (Facebook & Instagram)",
        approved.order(31, source="123", app="Google Gemini").name: "in-app checkout (Google Gemini)",
        approved.order(32, source="subscription_contract").name: "subscription renewal, as a separate user",
        approved.order(33, source="checkout_next").name: None,
    }
    approved.order(34, source="456", app="Amazon")
    approved.order(35, source="789", app="Geminid Imports")
    entries = approved.run()["entries"]
    assert {entry["name"]: entry["reason"] for entry in entries} == expected
    assert len(approved.ga4.sent) == 4


def test_channels_as_configured(approved):
    approved.set_up(fill={"in_app_channels": ["Claude"], "channels": ["POS", "amazon"], "renewals": "off"})
    expected = {
        approved.order(30, source="1", app="Claude").name: "sent: in-app checkout (Claude)",
        approved.order(31, source="pos", app="Point of Sale").name: "sent: other channel (Point of Sale)",
        approved.order(32, source="456", app="Amazon").name: "sent: other channel (Amazon)",
    }
    approved.order(33, source="2", app="Instagram")
    approved.order(34, source="subscription_contract")
    approved.order(35, source="pos", tracked=True)
    approved.run()
    assert approved.history() == expected


@pytest.mark.parametrize("setting", ["first_customer", "separate_user"])
def test_renewals(approved, setting):
    approved.set_up(fill={"renewals": setting})
    approved.order(100, tracked=True, subscriber="7", client_id="7.7", session_id="1")
    approved.run()
    approved.wait(200)
    known = approved.order(31, source="subscription_contract", subscriber="7", client_id="7.7", session_id="1")
    unknown = approved.order(30, source="subscription_contract", subscriber="8")
    approved.run()
    is_linked = setting == "first_customer"
    as_whom = "the first order's customer" if is_linked else "a separate user"
    assert approved.history() == {
        known.name: f"sent: subscription renewal, as {as_whom}",
        unknown.name: "sent: subscription renewal, as a separate user",
    }
    assert [body["client_id"] == "7.7" for body in approved.ga4.sent] == [is_linked, False]
    assert approved.ga4.params[0]["session_id"] != "1"


@pytest.mark.parametrize("known_from", ["plan", "config"])
def test_a_development_store_is_only_validated(approved, known_from):
    approved.shopify.is_development_store = known_from == "plan"
    approved.set_up(fill={"development_store": known_from == "config"})
    order = approved.order(30)
    approved.run()
    approved.run()
    assert approved.history() == {order.name: "sent: validation only (development store)"}
    assert (len(approved.ga4.validated), approved.ga4.sent) == (1, [])
    assert approved.json("status")["revenue_restored"] == {}


@pytest.mark.parametrize(
    ("reply", "is_sent"),
    [
        (shopify.error("undefinedField"), True),
        (Reply({"data": {"shop": None}}), True),
        (shopify.error("ACCESS_DENIED"), False),
        (Reply(status=401), False),
    ],
)
def test_a_plan_that_the_api_no_longer_names_is_a_warning_but_a_fault_stops_the_run(approved, reply, is_sent):
    order = approved.order(30)
    approved.shopify.faults.extend([None, reply])
    assert ("fill.development_store" in approved.fill("run", code=0 if is_sent else 3).err) == is_sent
    assert approved.ga4.ids == [order.id] * is_sent


def test_every_reason_is_documented():
    assert [reason for reason in FillReason if f"| `{reason}` |" not in DOCS.read_text()] == []


def test_every_reason_has_its_words():
    assert SENTENCES.keys() == set(FillReason)


@pytest.mark.parametrize("history", HISTORIES)
def test_the_ledger_holds_no_sentence_of_ours(world, history):
    history(world)
    with closing(sqlite3.connect(world.state)) as db:
        stored = "\n".join(line for line in db.iterdump() if line.startswith('INSERT INTO "fill_'))
    phrases = [max(sentence.replace("'", "{").split("{"), key=len).strip("}:, ") for sentence in SENTENCES.values()]
    assert [phrase for phrase in phrases if " " in phrase and phrase in stored] == []


@pytest.mark.parametrize("history", HISTORIES)
def test_rewording_writes_no_metafield_and_sends_no_notice_again(world, monkeypatch, history):
    history(world)
    for reason, sentence in SENTENCES.items():
        monkeypatch.setitem(SENTENCES, reason, f"in other words, {sentence}")
    world.shopify.metafields.clear()
    posts = len(world.slack.posts)
    assert world.run()["why"].startswith("in other words")
    assert (world.shopify.metafields, len(world.slack.posts)) == ({}, posts)


def test_json_has_the_code_beside_each_sentence(world):
    every_answer(world)
    ran = world.run()
    assert (ran["why"], ran["why_code"]) == ("approved with `gapwatch fill approve`", "approved")
    assert ran["waiting"] == {"GA4 has no complete data from after its hour yet": 1}
    assert ran["waiting_codes"] == {"no_later_data": 1}
    assert {entry["reason_code"]: entry["reason"] for entry in ran["entries"] if entry["status"] == "failed"} == {
        "invalid": 'Item param [price]: "12,5" is\ninvalid (β).',
        "request_failed": "GA4's Measurement Protocol answered HTTP 500. "
        "The event may have arrived, so it is not sent again.",
    }
    assert world.json("status", "--order", "#9")["reason_code"] == "no_record"


def test_a_warning_has_its_code(world):
    held_by_unmatched_ids(world)
    status = world.json("status")
    assert "24 of GA4's 24 recent purchases" in status["warnings"][0]
    assert status["warning_codes"] == ["ids_unmatched"]
