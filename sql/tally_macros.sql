{% from "macros.sql" import not_filled, param %}
{# The rows of several tables, each with its table's day. With no `only`, each has the columns that `tables` gives. #}
{% macro dated(tables, filled, only=none) -%}
(
{% for shard, columns in tables %}
    SELECT {{ shard.day | literal }} AS day, {{ (only or columns) | join(", ") }}
    FROM {{ shard.table.id | table }}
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
  The rows of a query, unchanged, for a window to sort. They are grouped and spread out again, because the local engine
  would otherwise keep every column of `events` for the window, and not read it once for all the tallies.
#}
{% macro for_sorting() -%}
(
    SELECT *, COUNT(*) AS copies FROM (
{{ caller() }}    ) GROUP BY ALL
  ) CROSS JOIN UNNEST(GENERATE_ARRAY(1, copies)) AS copy_number
{%- endmacro %}

{#
  A common table for each kind of rows in `kinds`, with the columns day, hour and event_name, and those below. `tables`
  holds pairs of a shard and what to select. `terms` is core/terms.py.
#}
{% macro rows_of(kinds, tables, used, filled, parameter, terms) %}
{% set text = "p.value.string_value" %}
{% set has_value = "(p.value.int_value IS NOT NULL OR p.value.double_value IS NOT NULL OR IFNULL(" ~ text ~ ", '') NOT IN "
  ~ terms.NO_VALUES ~ ")" %}
events AS (
  SELECT
    day, hour, event_timestamp, event_name, platform
  {{- wanted(used, {
    "user_pseudo_id": none, "user_id": none, "consent": none, "country": none, "browser": none, "revenue": none,
    "transaction_id": none, "item_count": none, "item_quantity": none, "items_total": none, "page": none, "may_leak": none,
    "host": "IFNULL(hostname, REGEXP_EXTRACT(IF(hostname IS NULL, page, NULL), r'^https?://(?:[^/@]*@)?([^/:?#]+)'))",
    "currency": "IF(event_name = 'purchase', " ~ param("currency", "string_value") ~ ", NULL)",
    "id_parameter": "IF(event_name = 'purchase', " ~ param("transaction_id") ~ ", NULL)",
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
      *, DIV(event_timestamp, 3600000000) AS hour
  {{- wanted(used, {
    "page": param("page_location", "string_value"),
    "may_leak": first("TRUE", terms.may_have_email(text)),
  }) }}
    FROM {{ dated(tables, filled) }}  )
)
{%- if "repeats" in kinds %}, repeats AS (
  SELECT
    day, DIV(event_timestamp, 3600000000) AS hour, event_name,
    (event_timestamp - LAG(event_timestamp) OVER own) / 1000000 AS seconds_since,
    viewed = LAG(viewed) OVER own AS is_same_page
  FROM {% call for_sorting() %}
    SELECT
      day, event_timestamp, event_name,
      FARM_FINGERPRINT(CONCAT(user_pseudo_id, ' ', IFNULL(event_name, ''))) AS user_and_name,
      FARM_FINGERPRINT(IF(event_name = 'page_view', page, NULL)) AS viewed
    FROM events
    WHERE user_pseudo_id IS NOT NULL
  {% endcall +%}
  WINDOW own AS (PARTITION BY user_and_name, day ORDER BY event_timestamp)
)
{%- endif %}
{%- if "visitors" in kinds %}, visitors AS (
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
{%- if "parameters" in kinds %}, parameters AS (
  SELECT day, hour, event_name, p.key AS parameter, {{ has_value }} AS has_value
  FROM (
    SELECT *, DIV(event_timestamp, 3600000000) AS hour
    FROM {{ dated(tables, filled, ["event_timestamp", "event_name", "event_params"]) }}  )
  CROSS JOIN UNNEST(event_params) AS p
)
{%- endif %}
{%- if "purchases" in kinds %}, sent_purchases AS (
  SELECT * FROM {% call for_sorting() %}
    SELECT
      day, hour, event_timestamp, event_name
  {{- wanted(used, dict.fromkeys(["revenue", "currency", "item_count", "item_quantity", "items_total"])) }},
      transaction_id, id_parameter
    FROM events
    WHERE event_name = 'purchase'
  {% endcall +%}
), purchases AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY day, order_id ORDER BY event_timestamp) AS times_sent
  FROM (
    SELECT *, COALESCE({{ terms.valid_id("transaction_id") }}, {{ terms.valid_id("id_parameter") }}) AS order_id
    FROM sent_purchases
  )
)
{%- endif %}
{% endmacro %}
