{% from "macros.sql" import not_filled, param %}
{# The rows of several tables, each with its table's day. `tables` holds pairs of a shard and what to select. #}
{% macro dated(tables, filled, where=none) -%}
(
{% for shard, columns in tables %}
    SELECT {{ shard.day | literal }} AS day, {{ columns | join(", ") }}
    FROM {{ shard.table.id | table }}{{ " WHERE " ~ where if where }}
  {% if not loop.last %}
    UNION ALL
  {% endif %}
{% endfor %}
  )
  WHERE event_timestamp IS NOT NULL
{{ not_filled(filled) }}
{%- endmacro %}

{# Of some columns, those whose names are among the words `used`. Any other would be billed for nothing. #}
{% macro wanted(used, columns) %}
{% for name, sql in columns.items() if name in used %},
    {{ sql ~ " AS " if sql }}{{ name }}
{%- endfor %}
{% endmacro %}

{# Something of the first parameter that meets a condition. #}
{% macro first(what, where) -%}
(SELECT {{ what }} FROM UNNEST(event_params) AS p WHERE {{ where }} LIMIT 1)
{%- endmacro %}

{#
  A common table for each kind of rows in `kinds`, with the columns day, hour and event_name, and those below. `tables`
  has what to select for events, for parameters and for purchases. `terms` is core/terms.py.
#}
{% macro rows_of(kinds, tables, used, filled, parameter, terms) %}
{% set comma = joiner(", ") %}
{% set hour = "DIV(event_timestamp, 3600000000) AS hour" %}
{% set text = "p.value.string_value" %}
{% set has_value = "(p.value.int_value IS NOT NULL OR p.value.double_value IS NOT NULL OR IFNULL(" ~ text ~ ", '') NOT IN "
  ~ terms.NO_VALUES ~ ")" %}
{% if "events" in kinds or "repeats" in kinds or "visitors" in kinds %}
{{ comma() }}events AS (
  SELECT
    day, hour, event_timestamp, event_name, platform
  {{- wanted(used, {
    "user_pseudo_id": none, "user_id": none, "consent": none, "country": none, "browser": none,
    "item_count": none, "item_quantity": none, "page": none, "may_leak": none,
    "host": "IFNULL(hostname, REGEXP_EXTRACT(IF(hostname IS NULL, page, NULL), r'^https?://(?:[^/@]*@)?([^/:?#]+)'))",
    "origin": "IFNULL(traffic_from, " ~ param("source", "string_value") ~ ")",
    "has_session": first("TRUE", "p.key = 'ga_session_id' AND " ~ has_value) ~ " IS NOT NULL",
    "has_parameter": first("TRUE", "p.key = " ~ parameter | literal ~ " AND " ~ has_value) ~ " IS NOT NULL",
    "suspect_title": "IF(may_leak, " ~ param("page_title", "string_value") ~ ", NULL)",
    "suspect_referrer": "IF(may_leak, " ~ param("page_referrer", "string_value") ~ ", NULL)",
    "other_leak": "IF(may_leak, "
      ~ first("p.key", "p.key NOT IN ('page_location', 'page_title', 'page_referrer') AND " ~ terms.has_email(text))
      ~ ", NULL)",
  }) }}
  FROM (
  SELECT
    *, {{ hour }}
  {{- wanted(used, {
    "page": param("page_location", "string_value"),
    "may_leak": first("TRUE", terms.may_have_email(text)),
  }) }}
  FROM {{ dated(tables.events, filled) }}  )
)
{%- endif %}
{% if "repeats" in kinds %}
{{ comma() }}repeats AS (
  SELECT
    day, hour, event_name,
    (event_timestamp - LAG(event_timestamp) OVER own) / 1000000 AS seconds_since,
    viewed = LAG(viewed) OVER own AS is_same_page
  FROM (SELECT *, IF(event_name = 'page_view', page, NULL) AS viewed FROM events WHERE user_pseudo_id IS NOT NULL)
  WINDOW own AS (PARTITION BY day, user_pseudo_id, event_name ORDER BY event_timestamp)
)
{%- endif %}
{% if "visitors" in kinds %}
{{ comma() }}visitors AS (
  SELECT
    day, MIN(hour) AS hour, '' AS event_name, MAX(country) AS country, MAX(browser) AS browser,
    SUM(actions) > 0 AS is_engaged,
    COUNTIF({{ terms.is_source("origin") }}) > 0 AS has_source,
    MAX(IF({{ terms.is_false_referral("origin", "host") }}, origin, NULL)) AS false_referrer
  FROM (
    SELECT
      day, user_pseudo_id, origin, host, MIN(hour) AS hour, MAX(country) AS country, MAX(browser) AS browser,
      COUNTIF({{ terms.IS_ACTION }}) AS actions
    FROM events
    WHERE user_pseudo_id IS NOT NULL AND IFNULL(platform, 'WEB') = 'WEB'
    GROUP BY day, user_pseudo_id, origin, host
  )
  GROUP BY day, user_pseudo_id
)
{%- endif %}
{% if "parameters" in kinds %}
{{ comma() }}parameters AS (
  SELECT day, hour, event_name, p.key AS parameter, {{ has_value }} AS has_value
  FROM (SELECT day, {{ hour }}, event_name, event_params FROM {{ dated(tables.parameters, filled) }}  )
  CROSS JOIN UNNEST(event_params) AS p
)
{%- endif %}
{% if "purchases" in kinds %}
{{ comma() }}sent_purchases AS (
  SELECT
    day, {{ hour }}, event_timestamp, event_name
  {{- wanted(used, {
    "revenue": none, "item_count": none, "item_quantity": none, "items_total": none,
    "currency": param("currency", "string_value"),
  }) }},
    transaction_id, {{ param("transaction_id") }} AS id_parameter
  FROM {{ dated(tables.purchases, filled, "event_name = 'purchase'") -}}
), purchases AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY day, order_id ORDER BY event_timestamp) AS times_sent
  FROM (
    SELECT *, COALESCE({{ terms.valid_id("transaction_id") }}, {{ terms.valid_id("id_parameter") }}) AS order_id
    FROM sent_purchases
  )
)
{%- endif %}
{% endmacro %}
