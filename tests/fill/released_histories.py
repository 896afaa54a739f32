"""The histories behind the ledgers in `released/`, which the releases wrote by playing each of them.

A test plays one again to have the same shop and export, and then puts the released ledger in place of its own.
"""

from datetime import date

from gapwatch.core.time import MINUTE
from tests.fakes.server import Reply


def _approve(world):
    world.set_up(fill={"metafield": True, "channels": ["amazon"]})
    world.fill("approve", "--first-use")


def every_answer(world):
    """Orders of every status, with the reasons that carry a name or a message."""
    _approve(world)
    world.order(40, consent="denied")
    world.order(41, country="DE")
    world.order(42, country=None)
    world.order(80)
    world.purchase(world.order(44, subtotal=44).at + 20 * MINUTE, None, 44.0)
    world.order(46, source="1", app="ChatGPT: Läden (β)")
    world.order(47, source="2", app="Amazon")
    world.order(48, source="subscription_contract")
    world.order(49, test=True)
    world.order(50, source="pos")
    world.order(2)
    later_cancelled = world.order(51, country="FR")
    world.ga4.objections[world.order(52).id] = 'Item param [price]: "12,5" is\ninvalid (β).'
    world.order(69, source="1", app="Copilot")
    world.ga4.on_send = lambda body: Reply(status=500)
    world.run(code=3)
    world.ga4.on_send = lambda body: None
    world.run(code=3)
    later_cancelled.cancelled_at = world.now
    world.last_daily = date(2026, 9, 13)
    world.order(30)
    world.run()


def held_by_unmatched_ids(world):
    """The tag changes its ID format, and Slack is told that sending has stopped."""
    _approve(world)
    world.retag(id_of=lambda order: f"x{order.id[::-1]}")
    world.run()


def held_by_a_dead_tag(world):
    """No purchase shows the ID format, and Slack is told that sending has stopped."""
    _approve(world)
    world.events.clear()
    world.run()


def paused_by_doubles(world):
    """The tag tracks three sent orders late, and Slack is told of the pause."""
    _approve(world)
    orders = [world.order(30 + index / 100) for index in range(4)]
    world.run()
    world.deliver()
    world.wait(73)
    for order in orders[:3]:
        world.track(order)
    world.order(30)
    world.run()


def paused_after_unseen_sends(world):
    """A send never reaches the export, Slack is told so, and someone pauses."""
    _approve(world)
    world.order(30)
    world.run()
    world.wait(73)
    world.run()
    world.fill("pause")


HISTORIES = (every_answer, held_by_unmatched_ids, held_by_a_dead_tag, paused_by_doubles, paused_after_unseen_sends)
