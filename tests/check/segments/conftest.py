import pytest


@pytest.fixture
def shop_with(watch):
    """Makes a shop that has dimensions. `change` is a REPLACE list, in DuckDB's SQL, that its rows go through."""

    def make(*faults, days=8, **options):
        return watch(detailed=True, days=days, faults=list(faults), **options)

    return make
