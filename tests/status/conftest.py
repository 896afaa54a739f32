from datetime import timedelta

import pytest

from tests.alerts.conftest import agency, chat, listener, pager, slack  # noqa: F401
from tests.check.conftest import watch  # noqa: F401
from tests.fakes.shop import COUNTS_ONLY, NOW, make_shop, outage

HOUR = timedelta(hours=1)
TOP_OF_THE_HOUR = NOW.replace(second=0)


@pytest.fixture
def fleet(tmp_path, configure, gapwatch, slack):  # noqa: F811
    """Checks three shops up to NOW: `well`, `mended` after six hours out yesterday, and `down` since 08:00.

    Returns the function that writes the config, with more keys for the top level and, by name, for the entries.
    """
    faults = {
        "well": [],
        "mended": [outage(TOP_OF_THE_HOUR - 24 * HOUR, TOP_OF_THE_HOUR - 18 * HOUR)],
        "down": [outage(TOP_OF_THE_HOUR - 3 * HOUR)],
    }
    traffic = {"events_per_day": 6000}
    shops = [make_shop(tmp_path / name, days=9, traffic=traffic, faults=own) for name, own in faults.items()]

    def set_up(own=None, **top):
        entries = {name: {"name": name, "path": name, "timezone": "America/New_York"} for name in faults}
        for name, keys in (own or {}).items():
            entries[name] = entries.get(name, {"name": name, "path": "nowhere"}) | keys
        configure({"slack": slack.api}, defaults=COUNTS_ONLY, properties=list(entries.values()), **top)

    set_up()
    for at, names in ((NOW - 22 * HOUR, ["mended"]), (NOW, [])):
        for shop in shops[1:2] if names else shops:
            shop.publish(at)
        gapwatch("check", *names, at=at, code=0)
    return set_up
