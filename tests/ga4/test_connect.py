"""Finding a property's zone."""

from gapwatch.config.load import load
from gapwatch.core.memo import Memo
from gapwatch.core.time import DAY, HOUR
from gapwatch.ga4.connect import find_zone, open_export, zone_of
from tests.fakes.analytics import FakeAnalytics
from tests.fakes.events import write_five_events
from tests.fakes.shop import NOW


def test_the_admin_api_is_asked_once_a_day_by_the_callers_clock(configure):
    with FakeAnalytics("Asia/Tokyo") as api:
        entry = {"name": "acme", "path": "export", "property_id": "1", "ga4_api": True}
        config, memo, asked = load(configure(api.endpoints, properties=[entry])), Memo(), []
        for now in (NOW, NOW + HOUR, NOW + DAY):
            assert str(find_zone(config, config.properties[0], list, memo, now).info) == "Asia/Tokyo"
            asked.append(len(api.requests))
    assert asked == [1, 1, 2]


def test_the_query_for_a_zone_is_as_of_the_callers_clock(configure, bigquery):
    write_five_events(bigquery.dataset("p.ga"))
    config = load(configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.ga"}]))
    (entry,) = config.properties
    zone_of(config, entry, open_export(config, entry), NOW)
    assert "TIMESTAMP '2026-09-15 15:00:30+00:00'" in bigquery.queries[-1].sql
