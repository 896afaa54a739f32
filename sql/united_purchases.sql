{% if view %}
CREATE OR REPLACE VIEW {{ view | table }} AS
{% endif %}
-- Each purchase once: the shadow table's rows, and the export's purchases that are neither those nor repeats.
-- A filter on purchase_date limits the export tables that are read, except for their IDs and revenue.
{# The rules are those of orders/matching/repeats.py, and of Transaction.awaits. Times are in microseconds. #}
{# A dashboard's filter may be tried on any suffix that the wildcard matches, so each must give a date. #}
{% set digits = "CONCAT('%s', LEFT(_TABLE_SUFFIX, 6))" % century if century else "RIGHT(_TABLE_SUFFIX, 8)" %}
{% set last_click = "session_traffic_source_last_click" %}
{% set cents = "IF(ABS(ecommerce.purchase_revenue) < 1e15, CAST(ROUND(ecommerce.purchase_revenue * 100) AS INT64), 0)" %}
{% set in_order = "ORDER BY is_echo DESC, cents = 0, event_timestamp, transaction_id, user_pseudo_id, cents" %}
{% set in_reach = "ranked.event_timestamp >= %(row)s.reach_start AND ranked.event_timestamp < %(row)s.reach_end" %}
{% macro transaction_id() -%}
IF(
      LOWER(TRIM(ecommerce.transaction_id)) IN ({{ no_id | sort | map("literal") | join(", ") }}),
      NULL,
      TRIM(ecommerce.transaction_id)
    ) AS transaction_id
{%- endmacro %}
{% macro export_tables() -%}
FROM {{ (prefix ~ century ~ "*") | table }}
  -- Letters sort after digits, so this leaves out the twins of daily tables.
  WHERE _TABLE_SUFFIX BETWEEN {{ "20000101"[century | length:] | literal }} AND {{ "20991231"[century | length:] | literal }}
    AND LENGTH(_TABLE_SUFFIX) = {{ 8 - century | length }}
{%- endmacro %}
{% macro exported_field(path) -%}
{{ last_click ~ "." ~ path if (last_click ~ "." ~ path) in paths else "CAST(NULL AS STRING)" }}
{%- endmacro %}
WITH recovered AS (
  SELECT
    PARSE_DATE('%Y%m%d', event_date) AS purchase_date,
    event_timestamp,
    {{ transaction_id() }},
    source,
    ecommerce.purchase_revenue AS value,
    {{ cents }} AS cents,
    recovery.currency,
    ecommerce.purchase_revenue_in_usd AS value_in_usd,
    ecommerce.tax_value AS tax,
    ecommerce.shipping_value AS shipping,
    user_pseudo_id,
{% for field in ("source", "medium", "campaign_name") %}
    {{ last_click }}.manual_campaign.{{ field }} AS session_{{ field }},
{% endfor %}
    {{ last_click }}.cross_channel_campaign.default_channel_group AS session_channel_group,
    recovery.is_provisional,
    recovery.session_id,
    recovery.shop_order.name AS order_name,
    recovery.aliases,
    recovery.export_events,
    recovery.reach_start,
    recovery.reach_end,
{% if is_first_format %}
    CAST(NULL AS STRING) AS channel,
    [{{ cents }}] AS possible_cents,
    CAST(NULL AS INT64) AS orders_known_until
{% else %}
    recovery.shop_order.channel,
    recovery.possible_cents,
    recovery.orders_known_until
{% endif %}
  FROM {{ table | table }}
),
known_events AS (
  SELECT seen.event_timestamp, seen.value
  FROM recovered, UNNEST(recovered.export_events) AS seen
{% if is_first_format %}
  WHERE COALESCE(seen.value = recovered.value, TRUE)
{% endif %}
),
-- What a row's purchase would look like, should GA4 deliver it later: by its ID, its value, or its buyer.
by_id AS (
  SELECT spelling, amount, event_timestamp, user_pseudo_id, reach_start, reach_end
  FROM recovered, UNNEST(recovered.aliases) AS spelling, UNNEST(recovered.possible_cents) AS amount
),
by_value AS (
  SELECT amount + rounding AS cents, event_timestamp, user_pseudo_id, reach_start, reach_end, orders_known_until
  FROM recovered, UNNEST(recovered.possible_cents) AS amount, UNNEST([-1, 0, 1]) AS rounding
  WHERE amount != 0
),
-- Every day's IDs and values. Both columns are NULL on nearly all events, and NULL costs nothing to read.
sightings AS (
  SELECT
    PARSE_DATE('%Y%m%d', {{ digits }}) AS seen_on,
    {{ transaction_id() }},
    {{ cents }} AS cents
  {{ export_tables() }}
    AND ecommerce.purchase_revenue != 0
  UNION DISTINCT
  SELECT purchase_date, transaction_id, cents FROM recovered WHERE cents != 0
),
spaced AS (
  SELECT
    *,
    DATE_DIFF(seen_on, LAG(seen_on) OVER (PARTITION BY transaction_id, cents ORDER BY seen_on), DAY) AS days_since,
    DATE_DIFF(seen_on, MIN(seen_on) OVER (PARTITION BY transaction_id), DAY) AS age_of_id,
    COUNT(*) OVER (PARTITION BY transaction_id, seen_on) AS values_that_day
  FROM sightings
  WHERE transaction_id IS NOT NULL
),
history AS (
  SELECT
    seen_on,
    transaction_id,
    cents,
    MAX(values_that_day) OVER (PARTITION BY transaction_id) >= {{ values_of_a_stuck_id }} AS is_stuck,
    -- When a quarter of a fortnight's IDs are old ones, a new shop is using the numbers again.
    IF(
      days_since > {{ id_lifetime_days }}
        AND SUM(IF(age_of_id > {{ id_lifetime_days }}, 1, 0)) OVER fortnight > GREATEST(COUNT(*) OVER fortnight / 4, 1),
      NULL,
      days_since
    ) AS days_since
  FROM spaced
  WINDOW fortnight AS (ORDER BY UNIX_DATE(seen_on) RANGE BETWEEN 7 PRECEDING AND 7 FOLLOWING)
),
exported AS (
  SELECT
    PARSE_DATE('%Y%m%d', {{ digits }}) AS purchase_date,
    event_timestamp,
    {{ transaction_id() }},
    ecommerce.purchase_revenue AS value,
    {{ cents }} AS cents,
    ecommerce.purchase_revenue_in_usd AS value_in_usd,
    ecommerce.tax_value AS tax,
    ecommerce.shipping_value AS shipping,
    user_pseudo_id,
{% for field in ("source", "medium", "campaign_name") %}
    {{ exported_field("manual_campaign." ~ field) }} AS session_{{ field }},
{% endfor %}
    {{ exported_field("cross_channel_campaign.default_channel_group") }} AS session_channel_group
  {{ export_tables() }}
    AND event_name = 'purchase'
),
-- Each purchase is echoed on the next days, where it outranks a repeat by the same buyer. Looking for buyers over
-- all days would read every table's client IDs, whatever the filter.
echoed AS (
  SELECT *, FALSE AS is_echo FROM exported
{% for days in range(1, echo_days + 1) %}
  UNION ALL
  SELECT * REPLACE (purchase_date + {{ days }} AS purchase_date), TRUE FROM exported WHERE cents != 0
{% endfor %}
),
events AS (
  SELECT *
  FROM echoed
  WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY purchase_date, event_timestamp, transaction_id, user_pseudo_id, cents ORDER BY is_echo DESC
  ) = 1
),
ranked AS (
  SELECT
    *,
    ROW_NUMBER() OVER same_id > 1 AS has_known_id,
    ROW_NUMBER() OVER (PARTITION BY purchase_date, transaction_id, user_pseudo_id {{ in_order }}) > 1 AS has_known_buyer,
    ROW_NUMBER() OVER (PARTITION BY purchase_date, transaction_id, cents {{ in_order }}) > 1 AS has_known_value,
    ABS(event_timestamp - LAG(event_timestamp) OVER same_id) AS since_same_id,
    LAG(user_pseudo_id) OVER same_id AS buyer_of_same_id,
    ABS(event_timestamp - LAG(event_timestamp) OVER alike) AS since_alike,
    LAG(transaction_id) OVER alike AS id_of_alike
  FROM events
  WINDOW
    same_id AS (PARTITION BY purchase_date, transaction_id {{ in_order }}),
    alike AS (PARTITION BY purchase_date, user_pseudo_id, cents {{ in_order }})
)
SELECT
  ranked.purchase_date,
  TIMESTAMP_MICROS(ranked.event_timestamp) AS purchased_at,
  ranked.transaction_id,
  'ga4_export' AS source,
  ranked.value,
  -- The export names the currency and the session only among the parameters, which cost too much to read here.
  IF(ranked.value = ranked.value_in_usd AND ranked.value != 0, 'USD', NULL) AS currency,
  ranked.value_in_usd,
  ranked.tax,
  ranked.shipping,
  ranked.user_pseudo_id,
  ranked.session_source,
  ranked.session_medium,
  ranked.session_campaign_name,
  FALSE AS is_provisional,
  ranked.session_channel_group,
  CAST(NULL AS STRING) AS session_id,
  CAST(NULL AS STRING) AS order_name,
  CAST(NULL AS STRING) AS channel
FROM ranked
LEFT JOIN history
  ON history.seen_on = ranked.purchase_date AND history.transaction_id = ranked.transaction_id AND history.cents = ranked.cents
LEFT JOIN known_events
  ON known_events.event_timestamp = ranked.event_timestamp
  AND COALESCE(ABS(ranked.value - known_events.value) < 0.011, TRUE)
LEFT JOIN by_id
  ON by_id.spelling = ranked.transaction_id
  AND ranked.event_timestamp > by_id.event_timestamp - {{ day }}
  AND CASE
    WHEN ranked.user_pseudo_id = by_id.user_pseudo_id THEN TRUE
    WHEN history.is_stuck THEN FALSE
    WHEN ranked.cents = 0 OR ABS(ranked.cents - by_id.amount) <= 1
      THEN ranked.event_timestamp <= by_id.event_timestamp + {{ id_lifetime_days * day }}
    WHEN ranked.user_pseudo_id != by_id.user_pseudo_id AND ranked.event_timestamp > by_id.event_timestamp + {{ near }} THEN FALSE
    ELSE {{ in_reach % {"row": "by_id"} }}
  END
LEFT JOIN by_value
  ON by_value.cents = ranked.cents
  AND {{ in_reach % {"row": "by_value"} }}
  AND CASE
    WHEN ABS(ranked.event_timestamp - by_value.event_timestamp)
      <= IF(by_value.orders_known_until IS NULL, {{ same_moment }}, {{ at_once }}) THEN TRUE
    WHEN ranked.user_pseudo_id != by_value.user_pseudo_id THEN FALSE
    ELSE ranked.transaction_id IS NULL OR ranked.event_timestamp < by_value.orders_known_until
  END
LEFT JOIN recovered AS by_buyer
  ON by_buyer.user_pseudo_id = ranked.user_pseudo_id
  AND ranked.transaction_id IS NULL
  AND {{ in_reach % {"row": "by_buyer"} }}
  AND ranked.event_timestamp <= by_buyer.event_timestamp + {{ near }}
WHERE NOT ranked.is_echo
  AND known_events.event_timestamp IS NULL AND by_id.spelling IS NULL AND by_value.cents IS NULL AND by_buyer.source IS NULL
  -- The same ID is a repeat, unless both the buyer and the value are others.
  AND NOT COALESCE(ranked.transaction_id IS NOT NULL AND CASE
    WHEN ranked.user_pseudo_id IS NOT NULL AND ranked.has_known_buyer THEN TRUE
    WHEN history.is_stuck THEN FALSE
    WHEN ranked.has_known_value OR history.days_since IS NOT NULL OR (ranked.cents = 0 AND ranked.has_known_id) THEN TRUE
    ELSE ranked.since_same_id <= {{ same_moment }} AND (ranked.user_pseudo_id IS NULL OR ranked.buyer_of_same_id IS NULL)
  END, FALSE)
  -- So is the same buyer and value: at the same moment, or for longer where an ID is lacking.
  AND NOT COALESCE(ranked.since_alike <= CASE
    WHEN ranked.user_pseudo_id IS NULL
      THEN IF(COALESCE(ranked.transaction_id, '') = COALESCE(ranked.id_of_alike, ''), {{ same_moment }}, NULL)
    WHEN ranked.cents = 0 THEN {{ same_moment }}
    WHEN ranked.transaction_id IS NULL THEN {{ reload }}
    ELSE IF(ranked.id_of_alike IS NULL, {{ near }}, {{ same_moment }})
  END, FALSE)
UNION ALL
SELECT
  recovered.purchase_date,
  TIMESTAMP_MICROS(recovered.event_timestamp),
  recovered.transaction_id,
  source,
  value,
  currency,
  value_in_usd,
  tax,
  shipping,
  user_pseudo_id,
  session_source,
  session_medium,
  session_campaign_name,
  is_provisional,
  session_channel_group,
  session_id,
  order_name,
  channel
FROM recovered
LEFT JOIN history
  ON history.seen_on = recovered.purchase_date AND history.transaction_id = recovered.transaction_id AND history.cents = recovered.cents
-- A row with no order may be an old thank-you page, opened again. It stands for any sighting of the two days before.
WHERE recovered.order_name IS NOT NULL OR NOT COALESCE(history.days_since > 2 AND NOT history.is_stuck, FALSE)
