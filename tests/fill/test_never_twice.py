import csv
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from gapwatch.config.load import load
from gapwatch.core import http
from gapwatch.core.time import HOUR
from gapwatch.fill.controls import pause
from gapwatch.state.fill_sends import filled_events
from gapwatch.state.store import read_store
from tests.fakes.measurement import SECRET
from tests.fakes.server import CUT_OFF, HANG, LOSE_REPLY, Reply
from tests.fakes.storage import BUCKET, FakeStorage


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(http.request.__kwdefaults__, "timeout", 0.3)


@pytest.mark.parametrize("fault", [LOSE_REPLY, HANG, Reply(status=429), Reply(status=503), Reply(status=400)], ids=str)
def test_a_failed_send_is_never_repeated_and_the_rest_follow(approved, impatient, fault):
    first, second = approved.order(31), approved.order(30)
    approved.ga4.faults.extend([None, fault])
    ran = approved.fill("run", code=3)
    assert "may have arrived" in ran.err
    assert SECRET not in ran.err + ran.out
    approved.run()
    real = [request.json for request in approved.ga4.requests if request.path == "/mp/collect"]
    assert [body["events"][0]["params"]["transaction_id"] for body in real] == [first.id, second.id]
    assert approved.history()[first.name].startswith("failed: ")


@pytest.mark.parametrize(
    "fault", [HANG, CUT_OFF, Reply(status=429), Reply(status=500), Reply(status=403), Reply(""), Reply({})], ids=str
)
def test_nothing_is_sent_or_lost_while_validation_gives_no_answer(approved, impatient, fault):
    order = approved.order(30)
    approved.ga4.always = fault
    approved.run(code=3)
    assert (approved.ga4.sent, approved.history()) == ([], {order.name: "planned"})
    approved.ga4.always = None
    approved.run()
    assert approved.ga4.ids == [order.id]


def start(world):
    return subprocess.Popen([sys.executable, "-m", "gapwatch", "fill", "run"], stdout=subprocess.DEVNULL)


@pytest.fixture(params=["gapwatch.db", f"gs://{BUCKET}/gapwatch"])
def either_state(request, world):
    with FakeStorage() as storage:
        world.set_up(state=request.param, endpoints={"storage": storage.url})
        yield


@pytest.mark.usefixtures("either_state")
def test_a_run_killed_in_the_middle_of_a_send_and_two_that_overlap(world):
    world.restart(datetime.now(UTC))
    world.fill("approve", "--first-use")
    orders = [world.order(66 - index) for index in range(8)]
    world.publish()
    world.ga4.on_send = lambda body: killed.kill()
    killed = start(world)
    killed.wait()
    assert world.ga4.ids == [orders[0].id]
    status = world.json("status")
    assert (status["counts"]["sent"], status["unconfirmed"], status["revenue_restored"]) == (1, 1, {})
    world.ga4.on_send = lambda body: None
    assert [run.wait() for run in [start(world), start(world)]] == [0, 0]
    assert sorted(world.ga4.ids) == [order.id for order in orders]


def test_a_pause_stops_a_run_that_is_sending_and_the_state_is_free_meanwhile(approved):
    first, second = approved.order(31), approved.order(30)
    config = load(approved.config)
    approved.ga4.on_send = lambda body: pause(config, config.properties[0], approved.now) and None
    assert approved.run()["mode"] == "paused"
    assert approved.history() == {first.name: "sent", second.name: "planned"}


def test_remote_state_holds_each_send_before_it_is_made_and_no_other(approved):
    with FakeStorage() as storage:
        approved.set_up(state=f"gs://{BUCKET}/gapwatch", endpoints={"storage": storage.url})
        approved.fill("approve", "--first-use")
        orders = [approved.order(30 + index / 100) for index in range(8)]
        config, recorded = load(approved.config), []

        def note(body):
            with read_store(config) as store:
                recorded.append(len(filled_events(store.db, config.properties[0], orders[-1].at)))
            return Reply(status=503) if len(recorded) == 4 else None

        approved.ga4.on_send = note
        approved.run(code=3)
        assert recorded == [1, 2, 3, 4]
        approved.run()
        assert sorted(approved.ga4.ids) == [order.id for order in orders]


@pytest.mark.parametrize(
    "change",
    [{"name": "renamed"}, {"property_id": None}, {"measurement_id": "G-OTHER"}, {"property_id": "99"}],
    ids=str,
)
def test_a_changed_config_entry_sends_nothing_again(approved, change):
    order = approved.order(30)
    approved.run()
    approved.set_up(**change)
    approved.fill("approve", "--first-use")
    approved.run()
    assert approved.ga4.ids == [order.id]


def test_two_entries_for_one_property_share_a_ledger(approved):
    order = approved.order(30)
    approved.set_up(others=[{"name": "again"}])
    approved.gapwatch("fill", "run", at=approved.publish(), code=0)
    assert approved.ga4.ids == [order.id]


def test_two_properties_with_the_same_order_number_are_kept_apart(approved):
    order = approved.order(30)
    approved.run()
    approved.set_up(name="beta", property_id="2", measurement_id="G-BETA")
    assert approved.run()["mode"] == "dry_run"
    assert approved.history() == {order.name: "planned"}


def use_csv(world, orders):
    """As a spreadsheet saves it: the IDs rounded, and the times without seconds or an offset."""
    with world.config.with_name("orders.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Name", "Id", "Created at", "Currency", "Subtotal", "Total", "Source", "Billing Country"])
        for order in orders:
            at = f"{order.at:%Y-%m-%d %H:%M}"
            rows.writerow([order.name, "6.79848E+12", at, "USD", order.subtotal, order.subtotal + 5, "web", "US"])
    world.set_up(orders={"csv": "orders.csv"})


@pytest.mark.parametrize(("newest", "oldest", "is_sent"), [(0, 35, True), (59, 99, False)])
def test_a_csv_may_begin_late_but_not_be_out_of_date(approved, newest, oldest, is_sent):
    approved.retag(id_of=lambda order: order.name)
    order = approved.order(newest or 30)
    use_csv(approved, [each for each in approved.orders if newest <= (approved.now - each.at) / HOUR <= oldest])
    approved.run()
    assert approved.ga4.ids == [order.name] * is_sent


def test_a_file_that_is_not_orders_is_named(approved):
    use_csv(approved, [])
    approved.config.with_name("orders.csv").write_text("a,b\n1,2\n")
    assert "orders.csv" in approved.fill("run", code=3).err


def test_a_csv_that_lost_its_ids_and_seconds_sends_nothing_again(approved):
    approved.retag(id_of=lambda order: order.name)
    sent = approved.order(30.005)
    approved.run()
    other = approved.order(32)
    use_csv(approved, approved.orders)
    approved.run()
    assert approved.ga4.ids == [sent.name, other.name]


def test_a_change_to_a_known_id_format_is_followed_and_repeats_nothing(approved):
    before = approved.order(30)
    approved.run()
    approved.id_of = lambda order: order.name
    approved.wait(72)
    after = approved.order(30)
    approved.run()
    assert approved.ga4.ids == [before.id, after.name]


def test_an_id_with_a_prefix_is_sent_refunded_and_checked_under_that_id(approved):
    approved.set_up(fill={"refunds": True})
    old = approved.order(24 * 20, refunds=[(31, 45)])
    approved.retag(id_of=lambda order: f"ACME-{order.number}")
    order = approved.order(30)
    approved.run()
    assert approved.ga4.ids == [f"ACME-{old.number}", f"ACME-{order.number}"]
    approved.deliver()
    approved.track(order)
    approved.wait(73)
    approved.run()
    assert "counted twice" in approved.history()[order.name]


def test_a_new_ledger_does_not_send_what_a_lost_one_may_have(approved):
    in_export = approved.order(50)
    approved.run()
    approved.deliver()
    on_its_way, young = approved.order(30), approved.order(25)
    approved.run()
    approved.lose_state()
    assert approved.run()["mode"] == "dry_run"
    assert "--first-use" in approved.fill("approve").err
    approved.wait(2)
    approved.run()
    assert approved.history() == {in_export.name: "sent", on_its_way.name: "planned", young.name: "sent"}
    assert approved.ga4.ids == [in_export.id, on_its_way.id, young.id]
