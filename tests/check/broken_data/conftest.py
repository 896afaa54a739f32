import pytest

from tests.fakes.damage import SOUND


@pytest.fixture
def shop_with(watch):
    """Makes a small shop whose rows are whole, but for the damage."""

    def make(*damage, days=4, events_per_day=8_000, **options):
        traffic = {"events_per_day": events_per_day} | options.pop("traffic", {})
        return watch(detailed=True, days=days, traffic=traffic, damage=list(damage), change=SOUND, **options)

    return make
