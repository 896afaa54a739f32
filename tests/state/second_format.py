"""The fleet behind `state_v2.db.gz`, which 0.2.0 wrote by playing `history`. A test sets the same fleet up again."""

from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.demo.records import write_orders
from tests.fakes.damage import twice
from tests.fakes.server import Reply
from tests.fakes.shop import NOW, make_shop, outage

BEGAN = NOW.replace(second=0)


def set_up(folder, configure, slack):
    faults = {
        "browser": {"faults": [outage(BEGAN - 5 * HOUR, where={"browser": "Safari"})]},
        "doubled": {"damage": [twice("purchase").during(BEGAN - 8 * HOUR, BEGAN + DAY)]},
        "waiting": {"faults": [outage(BEGAN + 5 * MINUTE)]},
    }
    shops = {
        name: make_shop(folder / name, days=8, detailed=True, traffic={"events_per_day": 8000}, **own)
        for name, own in faults.items()
    }
    write_orders(folder / "orders.csv", shops["waiting"], Window(BEGAN - 4 * DAY, BEGAN))
    entries = [{"name": name, "path": name, "timezone": "America/New_York"} for name in shops]
    entries[-1]["orders"] = {"csv": "orders.csv"}
    configure(slack={"webhook_url": slack.hook()}, properties=entries)

    def publish(at):
        for shop in shops.values():
            shop.publish(at)
        return at

    return publish


def history(gapwatch, publish, slack):
    doubled = gapwatch("check", "--format", "json", at=publish(NOW), code=0).json["properties"][1]["incident"]
    gapwatch("incidents", "ack", "browser", "--by", "on call", at=NOW, code=0)
    gapwatch("incidents", "note", doubled, "Two tags fire.", "--cause", "--by", "on call", at=NOW, code=0)
    gapwatch("silence", "add", "doubled", "--where", "country=Japan", "--for", "9h", "--reason", "test", at=NOW, code=0)
    slack.always = Reply(status=503)
    gapwatch("check", at=publish(NOW + 30 * MINUTE), code=3)
