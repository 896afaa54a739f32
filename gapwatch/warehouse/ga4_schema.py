"""The columns of the GA4 export's events tables."""

from dataclasses import replace

from gapwatch.warehouse.table import Column


def _columns(*parts: str | Column) -> tuple[Column, ...]:
    """Columns from a short form: text lists names, each a STRING unless a colon gives its type."""
    columns = []
    for part in parts:
        if isinstance(part, Column):
            columns.append(part)
        else:
            columns += [Column(name, kind or "STRING") for name, _, kind in (n.partition(":") for n in part.split())]
    return tuple(columns)


def _record(name: str, *parts: str | Column) -> Column:
    return Column(name, "STRUCT", fields=_columns(*parts))


def _array(name: str, *parts: str | Column) -> Column:
    return replace(_record(name, *parts), repeated=True)


def _parameters(name: str, extra: str = "") -> Column:
    value = _record("value", "string_value int_value:INT64 float_value:FLOAT64 double_value:FLOAT64", extra)
    return _array(name, "key", value)


def _money(*names: str) -> str:
    return " ".join(f"{name}_in_usd:FLOAT64 {name}:FLOAT64" for name in names)


_CAMPAIGN = "campaign_id campaign_name source medium"

EVENT_COLUMNS = _columns(
    "event_date event_timestamp:INT64 event_name",
    _parameters("event_params"),
    "event_previous_timestamp:INT64 event_value_in_usd:FLOAT64 event_bundle_sequence_id:INT64",
    "event_server_timestamp_offset:INT64 user_id user_pseudo_id",
    _record("privacy_info", "analytics_storage ads_storage uses_transient_token"),
    _parameters("user_properties", "set_timestamp_micros:INT64"),
    "user_first_touch_timestamp:INT64",
    _record("user_ltv", "revenue:FLOAT64 currency"),
    _record(
        "device",
        "category mobile_brand_name mobile_model_name mobile_marketing_name mobile_os_hardware_model",
        "operating_system operating_system_version vendor_id advertising_id language is_limited_ad_tracking",
        "time_zone_offset_seconds:INT64 browser browser_version",
        _record("web_info", "browser browser_version hostname"),
    ),
    _record("geo", "city country continent region sub_continent metro"),
    _record("app_info", "id version install_store firebase_app_id install_source"),
    _record("traffic_source", "name medium source"),
    "stream_id platform",
    _record("event_dimensions", "hostname"),
    _record(
        "ecommerce",
        "total_item_quantity:INT64",
        _money("purchase_revenue", "refund_value", "shipping_value", "tax_value"),
        "unique_items:INT64 transaction_id",
    ),
    _array(
        "items",
        "item_id item_name item_brand item_variant",
        "item_category item_category2 item_category3 item_category4 item_category5",
        _money("price"),
        "quantity:INT64",
        _money("item_revenue", "item_refund"),
        "coupon affiliation location_id item_list_id item_list_name item_list_index",
        "promotion_id promotion_name creative_name creative_slot",
        _parameters("item_params"),
    ),
    _record(
        "collected_traffic_source",
        "manual_campaign_id manual_campaign_name manual_source manual_medium manual_term manual_content",
        "manual_source_platform manual_creative_format manual_marketing_tactic gclid dclid srsltid",
    ),
    "is_active_user:BOOL batch_event_index:INT64 batch_page_id:INT64 batch_ordering_id:INT64",
    _record(
        "session_traffic_source_last_click",
        _record("manual_campaign", _CAMPAIGN, "term content source_platform creative_format marketing_tactic"),
        _record("google_ads_campaign", "customer_id account_name campaign_id campaign_name ad_group_id ad_group_name"),
        _record("cross_channel_campaign", _CAMPAIGN, "source_platform default_channel_group primary_channel_group"),
        _record(
            "sa360_campaign",
            _CAMPAIGN,
            "ad_group_id ad_group_name creative_format engine_account_name engine_account_type manager_account_name",
        ),
        _record(
            "cm360_campaign",
            _CAMPAIGN,
            "account_id account_name advertiser_id advertiser_name creative_id creative_format creative_name",
            "creative_type creative_type_id creative_version placement_id placement_cost_structure placement_name",
            "rendering_id site_id site_name",
        ),
        _record(
            "dv360_campaign",
            _CAMPAIGN,
            "advertiser_id advertiser_name creative_id creative_format creative_name exchange_id exchange_name",
            "insertion_order_id insertion_order_name line_item_id line_item_name partner_id partner_name",
        ),
    ),
    _record("publisher", "ad_revenue_in_usd:FLOAT64 ad_format ad_source_name ad_unit_id"),
    "event_original_occurrence_timestamp:INT64",
)
