{% from "macros.sql" import not_filled, param %}
{# The rows of several tables, each with its table's day. `tables` holds pairs of a shard and what to select. #}
{% macro dated(tables, where="event_timestamp IS NOT NULL") -%}
(
{% for shard, columns in tables %}
    SELECT {{ shard.day | literal }} AS day, {{ columns | join(", ") }}
    FROM {{ shard.table.id | table }}
  {% if not loop.last %}
    UNION ALL
  {% endif %}
{% endfor %}
  )
  WHERE {{ where }}
{% endmacro %}

{# Of some columns, those whose names are among the words `used`. Any other would be billed for nothing. #}
{% macro wanted(used, columns) %}
{% for name, sql in columns.items() if name in used %},
    {{ sql ~ " AS " if sql }}{{ name }}
{%- endfor %}
{% endmacro %}

{#
  A common table for each kind of rows in `kinds`, with the columns day, hour and event_name, and those below. `tables`
  is by the kind that reads the export. `terms` is core/terms.py.
#}
{% macro rows_of(kinds, tables, used, filled, parameter, terms) %}
{% set comma = joiner(", ") %}
{% set hour = "DIV(event_timestamp, 3600000000) AS hour" %}
{% set text = "p.value.string_value" %}
{% if "events" in kinds or "repeats" in kinds or "visitors" in kinds %}
{{ comma() }}looked_up AS (
  SELECT
    *
  {{- wanted(used, {
    "page": param("page_location", "string_value"),
    "may_leak": "(SELECT TRUE FROM UNNEST(event_params) AS p WHERE " ~ terms.may_have_email(text) ~ " LIMIT 1)",
  }) }}
  FROM {{ dated(tables.events) }}
{{- not_filled(filled) -}}
), events AS (
  SELECT
    day, {{ hour }}, event_timestamp, event_name, platform
  {{- wanted(used, {
    "user_pseudo_id": none, "user_id": none, "consent": none, "country": none, "browser": none,
    "page": none, "may_leak": none,
    "host": "COALESCE(hostname, NULLIF(REGEXP_EXTRACT(page, r'^https?://(?:[^/@]*@)?([^/:?#]+)'), ''))",
    "origin": "COALESCE(traffic_from, " ~ param("source", "string_value") ~ ")",
    "session_id": param("ga_session_id"),
    "parameter_value": param(parameter),
    "suspect_title": "IF(may_leak, " ~ param("page_title", "string_value") ~ ", NULL)",
    "suspect_referrer": "IF(may_leak, " ~ param("page_referrer", "string_value") ~ ", NULL)",
    "other_leak": "IF(may_leak, (SELECT p.key FROM UNNEST(event_params) AS p WHERE p.key NOT IN "
      ~ "('page_location', 'page_title', 'page_referrer') AND " ~ terms.has_email(text) ~ " LIMIT 1), NULL)",
  }) }}
  FROM looked_up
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
{{ comma() }}with_parameters AS (
  SELECT day, {{ hour }}, event_name, event_params
  FROM {{ dated(tables.parameters) }}
{{- not_filled(filled) -}}
), parameters AS (
  SELECT
    day, hour, event_name, p.key AS parameter,
    p.value.int_value IS NOT NULL OR p.value.double_value IS NOT NULL
      OR IFNULL({{ text }}, '') NOT IN {{ terms.NO_VALUES }} AS has_value
  FROM with_parameters CROSS JOIN UNNEST(event_params) AS p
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
  FROM {{ dated(tables.purchases, "event_name = 'purchase' AND event_timestamp IS NOT NULL") }}
{{- not_filled(filled) -}}
), purchases AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY day, order_id ORDER BY event_timestamp) AS times_sent
  FROM (
    SELECT *, COALESCE({{ terms.valid_id("transaction_id") }}, {{ terms.valid_id("id_parameter") }}) AS order_id
    FROM sent_purchases
  )
)
{%- endif %}
{% endmacro %}
