import pytest


@pytest.fixture
def shop_with(watch):
    """Makes a shop that has dimensions. `change` is a REPLACE list, in DuckDB's SQL, that its rows go through."""

    def make(*faults, change=None, days=8, **options):
        shop = watch(detailed=True, days=days, faults=list(faults), **options)
        if change:
            events = shop.events
            shop.events = lambda day: events(day).project(f"* REPLACE ({change})")
        return shop

    return make
