"""Every later release must honour a ledger of each released format. The files are never written again."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fill.released_histories import HISTORIES, every_answer, paused_by_doubles

RELEASED = Path(__file__).with_name("ledger_v1.db.gz")


def test_a_ledger_of_version_1_keeps_its_approval_and_its_sends(world):
    """It was written by a run over the first three of these orders."""
    sent, european, refunded = world.order(31), world.order(30, country="DE"), world.order(40, refunds=[(28, "9.00")])
    new = world.order(29)
    world.set_up(fill={"refunds": True})
    world.state.write_bytes(gzip.decompress(RELEASED.read_bytes()))
    stored = world.history()
    assert (stored[sent.name], stored[refunded.name], len(stored)) == ("sent", "sent", 4)
    assert stored[european.name].startswith("skipped: no confirmed consent")
    assert world.run()["mode"] == "sending"
    assert [body["events"][0]["params"]["transaction_id"] for body in world.ga4.sent] == [new.id]


def put_released_ledger(world, history, version=1):
    packed = RELEASED.with_name("released") / f"{history.__name__}_v{version}.db.gz"
    world.state.write_bytes(gzip.decompress(packed.read_bytes()))


@pytest.mark.parametrize(("history", "version"), [*((history, 1) for history in HISTORIES), (every_answer, 2)])
def test_a_released_ledger_says_what_a_new_one_would(world, history, version):
    def everything():
        answers = [world.json("status", "--order", order.name) for order in world.orders]
        return [world.json("status"), world.history(), [(a["status"], a["reason"], a["reason_code"]) for a in answers]]

    history(world)
    expected = everything()
    put_released_ledger(world, history, version)
    assert everything() == expected


@pytest.mark.parametrize("history", HISTORIES)
def test_a_migrated_ledger_repeats_no_metafield_notice_or_send(world, history):
    history(world)
    put_released_ledger(world, history)
    world.shopify.metafields.clear()
    posts, sends = len(world.slack.posts), len(world.ga4.sent)
    for _ in range(2):
        world.run()
    assert (world.shopify.metafields, len(world.slack.posts), len(world.ga4.sent)) == ({}, posts, sends)


def test_a_migrated_ledger_still_writes_the_answers_that_change(world):
    paused_by_doubles(world)
    put_released_ledger(world, paused_by_doubles)
    world.shopify.metafields.clear()
    world.fill("resume")
    world.run()
    assert (world.metafield(world.orders[-1]), len(world.shopify.metafields)) == ("sent", 1)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("sent: subscription renewal, as the first order's customer", "renewal_same_user"),
        ("planned: validation only (development store)", "validation_only"),
        ("waiting: the orders source lacks the field that the tag uses as the transaction ID", "no_id_field"),
        ("waiting: its hour is under a processing incident", "processing_incident"),
        ("waiting: its hour had a processing incident, and no daily table covers it yet", "awaiting_daily_table"),
        ("not judged: the export has no whole table for its day", "no_whole_table"),
        ("not judged: most of GA4's purchases since then match no order", "later_ids_unmatched"),
        (
            "waiting: 1,200 of GA4's 2,000 recent purchases match no order, "
            "so the transaction ID format has changed or the orders are out of date",
            "ids_unmatched",
        ),
    ],
)
def test_the_rarer_answers_of_version_1_get_their_codes(world, answer, code):
    put_released_ledger(world, every_answer)
    with closing(sqlite3.connect(world.state)) as db, db:
        db.execute("UPDATE fill_answers SET answer = ? WHERE order_name = '#1001'", (answer,))
    assert world.json("status", "--order", "#1001")["reason_code"] == code
    assert world.fill("status", "--order", "#1001").out == f"#1001: {answer}\n"
