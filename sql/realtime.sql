{# With no `shard`, the query finds today's table by itself, so that BigQuery's scheduler can run it day after day. #}
{% from "macros.sql" import events, param %}
{% if shard %}
{% set day, now = shard.day | literal, at | literal %}
{% set day_start, day_end = micros_of_day %}
{% else %}
{% set day, now = "CURRENT_DATE(%s)" % (zone | literal), "CURRENT_TIMESTAMP()" %}
{% set day_start = "UNIX_MICROS(TIMESTAMP(%s, %s))" % (day, zone | literal) %}
{% set day_end = "UNIX_MICROS(TIMESTAMP(DATE(DATE_ADD(%s, INTERVAL 1 DAY)), %s))" % (day, zone | literal) %}
{% endif %}
{% set columns = [
  "event_timestamp", "event_name", "user_pseudo_id", "user_id",
  "device.category AS device_category", "geo.country AS country", param("ga_session_id") ~ " AS session_id",
  "IF(event_name = 'purchase', ecommerce.purchase_revenue, NULL) AS own_revenue",
  "IF(event_name = 'purchase', ecommerce.purchase_revenue_in_usd, NULL) AS usd_revenue",
  "IF(event_name = 'purchase', " ~ param("currency", "string_value") ~ ", NULL) AS currency",
] %}
{% set micros = minutes * 60000000 %}
{% set distinct = {
  "users": "COUNT(DISTINCT user_pseudo_id)",
  "sessions": "COUNT(DISTINCT CONCAT(user_pseudo_id, '/', session_id))",
  "logged_in_users": "COUNT(DISTINCT user_id)",
} %}
{# For each wider group: what it is counted from, and its keys. #}
{% set groups = {
  "day": ("visitors", []),
  "interval": ("visits", ["slot"]),
  "interval_device": ("visits", ["slot", "device_category"]),
  "device": ("visitors", ["device_category"]),
  "country": ("visitors", ["country"]),
} %}
{% set start %}TIMESTAMP_MICROS({{ day_start }} + slot * {{ micros }}){% endset %}
-- One row for each {{ minutes }}-minute interval of the local day, device category and country.
-- Event counts and revenue may be summed. Users and sessions may not: read the day_, interval_, device_ and
-- country_ columns.
WITH day_events AS (
  SELECT
    -- Intervals are counted from local midnight, so the repeated hour of a clock change stays two hours.
    DIV(event_timestamp - {{ day_start }}, {{ micros }}) AS slot,
    event_timestamp >= {{ day_start }} AND event_timestamp < {{ day_end }} AS is_in_day,
    COALESCE(NULLIF(device_category, ''), '(not set)') AS device_category,
    COALESCE(NULLIF(country, ''), '(not set)') AS country,
    user_pseudo_id, session_id, user_id, event_name, own_revenue, usd_revenue,
    IF(own_revenue != 0, UPPER(IFNULL(currency, '')), NULL) AS currency
  {% if shard %}
  FROM {{ events([shard], columns) | indent(2) }}
  {% else %}
  FROM (
    SELECT {{ columns | join(", ") }}
    FROM {{ (dataset ~ ".events_intraday_*") | table }}
    WHERE _TABLE_SUFFIX = FORMAT_DATE('%Y%m%d', {{ day }})
  )
  {% endif %}
),
-- Each step has fewer rows than the last, which keeps the distinct counts below quick.
visits AS (
  SELECT
    slot, device_category, country, user_pseudo_id, session_id, user_id,
    SUM(own_revenue) AS own_revenue, SUM(usd_revenue) AS usd_revenue,
    MIN(currency) AS first_currency, MAX(currency) AS last_currency,
    COUNTIF(own_revenue != 0 AND usd_revenue IS NULL) AS unconverted,
    {% for event in event_counts.values() %}
    COUNTIF(event_name = {{ event | literal }}) AS count_{{ loop.index }}{{ "," if not loop.last }}
    {% endfor %}
  FROM day_events
  WHERE is_in_day
  GROUP BY slot, device_category, country, user_pseudo_id, session_id, user_id
),
visitors AS (
  SELECT DISTINCT device_category, country, user_pseudo_id, session_id, user_id FROM visits
),
-- Currencies are never added together: a day that has several is given in USD, as GA4 converted it.
currencies AS (
  SELECT
    IFNULL(MIN(first_currency) != MAX(last_currency), FALSE) AS are_several,
    NULLIF(MIN(first_currency), '') AS only_currency,
    SUM(unconverted) AS unconverted
  FROM visits
),
{% for group, (source, keys) in groups.items() %}
per_{{ group }} AS (
  SELECT
    {% for key in keys %}
    {{ key }},
    {% endfor %}
    {% for name in wider_counts[group] %}
    {{ distinct[name] }} AS {{ group }}_{{ name }}{{ "," if not loop.last }}
    {% endfor %}
  FROM {{ source }}
  {% if keys %}
  GROUP BY {{ keys | join(", ") }}
  {% endif %}
),
{% endfor %}
per_row AS (
  SELECT
    slot, device_category, country, SUM(own_revenue) AS own_revenue, SUM(usd_revenue) AS usd_revenue,
    {% for event in event_counts %}
    SUM(count_{{ loop.index }}) AS count_{{ loop.index }},
    {% endfor %}
    {% for name, count in distinct.items() %}
    {{ count }} AS {{ name }}{{ "," if not loop.last }}
    {% endfor %}
  FROM visits
  GROUP BY slot, device_category, country
)
SELECT
  {{ day }} AS report_date,
  {{ start }} AS interval_start,
  FORMAT_DATETIME('%H:%M', DATETIME({{ start }}, {{ zone | literal }})) AS time_interval,
  device_category, country, users, sessions, logged_in_users,
  {% for column in event_counts %}
  count_{{ loop.index }} AS {{ column | identifier }},
  {% endfor %}
  {% for group, names in wider_counts.items() %}
  {% for name in names %}{{ "  " if loop.first else " " }}{{ group }}_{{ name }},{% endfor +%}
  {% endfor %}
  (SELECT COUNTIF(NOT is_in_day) FROM day_events) AS events_outside_day,
  IFNULL(IF(are_several, usd_revenue, own_revenue), 0) AS purchase_revenue,
  IF(are_several, 'USD', only_currency) AS revenue_currency,
  are_several AS is_revenue_converted,
  IF(are_several, unconverted, 0) AS purchases_not_converted,
  {{ now }} AS updated_at
FROM per_row
CROSS JOIN currencies
{% for group, (_, keys) in groups.items() %}
{{ "JOIN" if keys else "CROSS JOIN" }} per_{{ group }}{{ " USING (%s)" % keys | join(", ") if keys }}
{% endfor %}
ORDER BY interval_start, device_category, country
