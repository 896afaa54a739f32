"""Whatever happens, in whatever order, no order is sent twice, too old or without consent."""

import random
from operator import attrgetter

import pytest

from gapwatch.core.time import HOUR, from_micros
from tests.fakes.server import LOSE_REPLY, Reply

ROUNDS = 20
FORMATS = (attrgetter("id"), attrgetter("name"), attrgetter("number"), lambda order: f"x{order.id[::-1]}")


class History:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.by_time, self.tagged, self.sent = {}, set(), set()

    def trade(self):
        world, choose = self.world, self.random.choice
        hours = choose([1, 5, 13, 24, 47])
        world.wait(hours)
        for _ in range(4):
            order = world.order(
                self.random.uniform(0, hours),
                consent=choose(["granted", "granted", None, "denied"]),
                country=choose(["US", "US", "DE", None]),
                client_id=choose([None, f"{len(world.orders)}.2"]),
            )
            self.by_time[order.at] = order
            if self.random.random() < 0.25:
                self.tag(order)

    def tag(self, order):
        self.world.track(order, transaction_id=str(self.world.id_of(order)))
        self.tagged.add(order.number)

    def late_tag(self):
        self.tag(self.random.choice(list(self.by_time.values())[-12:]))

    def change_format(self):
        self.world.id_of = self.random.choice(FORMATS)

    def pause(self):
        self.world.fill("pause")

    def resume(self):
        self.world.fill("resume")

    def lose_state(self):
        self.world.lose_state()
        self.world.fill("approve")

    def lose_reply(self):
        self.world.ga4.faults.extend([None, LOSE_REPLY])

    def crash(self):
        """The run ends at its first send, and the state is put back as it was at that moment."""
        world, copies = self.world, []
        world.ga4.on_send = lambda body: copies.append(world.state.read_bytes()) or Reply(status=500)
        self.run()
        world.ga4.on_send = lambda body: None
        for content in copies:
            world.state.write_bytes(content)

    def run(self):
        world = self.world
        already, was_sending = len(world.ga4.sent), world.json("status")["mode"] == "sending"
        why = world.run(code=None)["why_code"]
        for body in world.ga4.sent[already:]:
            order = self.by_time[from_micros(body["timestamp_micros"])]
            # A run that sends is approved, and may end in a pause of its own.
            assert why == "approved" or (why == "sends_failing" and was_sending)
            assert order.number not in self.sent | self.tagged
            assert 26 * HOUR <= world.now - order.at <= 70 * HOUR
            assert order.consent == "granted" or (order.consent, order.country) == (None, "US")
            self.sent.add(order.number)


@pytest.mark.parametrize("seed", range(3))
def test_any_history(approved, seed):
    history = History(approved, seed)
    mishaps = [history.late_tag, history.change_format, history.lose_reply, history.crash, approved.deliver] * 2
    mishaps += [history.pause, history.resume, history.resume, history.resume, history.lose_state]
    for _ in range(ROUNDS):
        history.trade()
        for mishap in history.random.sample(mishaps, 2):
            mishap()
        history.run()
    assert history.sent
