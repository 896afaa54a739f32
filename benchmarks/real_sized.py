"""The made-up shop, with rows as wide as a real export's: ten parameters, and a hostname and URLs of a usual length."""

import os
from dataclasses import dataclass, field
from datetime import date

from gapwatch.core.time import DAY, HOUR, Window, to_micros
from gapwatch.demo.shop import Shop

HOSTNAME = "replace(device.web_info.hostname, 'shop.example', 'www.outdoor-clothing-shop.example')"
PAGE = f"'https://' || {HOSTNAME} || '/collections/jackets/products/item-' || (event_timestamp % 5000)"
TEXTS = {
    "page_location": PAGE,
    "page_referrer": f"'https://' || {HOSTNAME} || '/collections/jackets'",
    "page_title": "'Waterproof jacket, item ' || (event_timestamp % 5000) || ' | Outdoor Clothing Shop'",
    "session_engaged": "'1'",
}
CONSENT = "{'analytics_storage': 'Yes'} AS privacy_info"
NUMBERS = ("ga_session_number", "engagement_time_msec", "engaged_session_event", "batch_page_id", "batch_ordering_id")


class RealSizedShop(Shop):
    def events(self, day):
        added = [_parameter(key, text, "NULL") for key, text in TEXTS.items()]
        added += [_parameter(key, "NULL", "event_timestamp % 1000") for key in NUMBERS]
        kept = "list_filter(event_params, lambda one: one.key != 'page_location')"
        device = f"struct_update(device, web_info := struct_update(device.web_info, hostname := {HOSTNAME}))"
        return (
            super()
            .events(day)
            .project(f"* REPLACE ({kept} || [{', '.join(added)}] AS event_params, {device} AS device), {CONSENT}")
        )


@dataclass
class StreamingShop(RealSizedShop):
    """Keeps each intraday table in a file an hour, so that publishing again writes only the newest rows."""

    streaming: bool = False
    # Older days keep the plain shop's narrow rows, which are quicker to make.
    wide_from: date = date.min
    _parts: dict = field(default_factory=dict)

    def events(self, day):
        return super().events(day) if day >= self.wide_from else Shop.events(self, day)

    def publish(self, now):
        super().publish(now)
        parts = {}
        for day in Window(now - self.daily_after, now).days(self.traffic.zone):
            window, table = Window.of_day(day, self.traffic.zone), f"events_intraday_{day:%Y%m%d}"
            if not any(path.name.startswith(table) for path in self._parts):
                rows = self.events(day).filter(" AND ".join(["true", *(f"NOT ({f.condition})" for f in self.faults)]))
                rows.query("day", f"CREATE OR REPLACE TABLE {table} AS FROM day ORDER BY event_timestamp")
            for hour in range(DAY // HOUR + 1):
                start, path = window.start + hour * HOUR, self.folder / f"{table}-{hour}.parquet"
                if start < (end := min(start + HOUR, window.end, now - self.lag)):
                    parts[path] = end
                    if self._parts.get(path) != end:
                        arrived = f"event_timestamp >= {to_micros(start)} AND event_timestamp < {to_micros(end)}"
                        self._engine.table(table).filter(arrived).project("* EXCLUDE luck").write_parquet(str(path))
                        os.utime(path, ((end + self.lag).timestamp(),) * 2)
        for path in self._parts.keys() - parts.keys():
            path.unlink()
        self._parts = parts

    def start_again(self, faults):
        """With other faults in the intraday tables. The older days need not be made again."""
        for path in self._parts:
            path.unlink()
        self.faults, self._parts = faults, {}


def _parameter(key, text, number):
    return f"{{'key': '{key}', 'value': {{'string_value': ({text})::VARCHAR, 'int_value': ({number})::BIGINT}}}}"
