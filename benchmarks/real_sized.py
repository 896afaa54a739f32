"""The made-up shop, with rows as wide as a real export's: ten parameters, and a hostname and URLs of a usual length."""

from gapwatch.demo.shop import Shop

HOSTNAME = "replace(device.web_info.hostname, 'shop.example', 'www.outdoor-clothing-shop.example')"
PAGE = f"'https://' || {HOSTNAME} || '/collections/jackets/products/item-' || (event_timestamp % 5000)"
TEXTS = {
    "page_location": PAGE,
    "page_referrer": f"'https://' || {HOSTNAME} || '/collections/jackets'",
    "page_title": "'Waterproof jacket, item ' || (event_timestamp % 5000) || ' | Outdoor Clothing Shop'",
    "session_engaged": "'1'",
}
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
            .project(f"* REPLACE ({kept} || [{', '.join(added)}] AS event_params, {device} AS device)")
        )


def _parameter(key, text, number):
    return f"{{'key': '{key}', 'value': {{'string_value': ({text})::VARCHAR, 'int_value': ({number})::BIGINT}}}}"
