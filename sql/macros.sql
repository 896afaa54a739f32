{#
  The rows of one or more export tables, as a subquery in brackets. Tables are named, since a wildcard would hide a
  missing one and count intraday twins twice. Select leaf fields: whole records differ between old and new tables.

  `where` filters each table. `with_table` adds `table_day` (DATE) and `is_daily` (BOOL).
#}
{% macro events(shards, columns, where=none, with_table=false) -%}
(
{% for shard in shards %}
  SELECT {{ columns | join(", ") }}
  {%- if with_table %}, {{ shard.day | literal }} AS table_day, {{ shard.is_daily | literal }} AS is_daily{% endif +%}
  FROM {{ shard.table.id | table }}
  {% if where %}
  WHERE {{ where }}
  {% endif %}
  {% if not loop.last %}
  UNION ALL
  {% endif %}
{% endfor %}
)
{%- endmacro %}

{#
  One event parameter's `field`, such as int_value. With no field it is text, from whichever field GA4 put it in.
  Any use bills the whole of `event_params`. LIMIT 1 keeps a repeated key from failing the query.
#}
{% macro param(key, field=none) -%}
(SELECT {% if field %}p.value.{{ field }}{% else -%}
COALESCE(p.value.string_value, CAST(p.value.int_value AS STRING), CAST(p.value.double_value AS STRING))
{%- endif %} FROM UNNEST(event_params) AS p WHERE p.key = {{ key | literal }} LIMIT 1)
{%- endmacro %}

{# The rows of several tables, each with its number as `shard`. `tables` holds pairs of a shard and what to select. #}
{% macro numbered(tables) -%}
(
{% for shard, columns in tables %}
  SELECT {{ loop.index0 }} AS shard, {{ columns | join(", ") }} FROM {{ shard.table.id | table }}
  {% if not loop.last %}
  UNION ALL
  {% endif %}
{% endfor %}
)
{%- endmacro %}

{# A further condition of a WHERE. `stamps` holds the times of the events that `fill` sent. #}
{% macro not_filled(stamps) %}
{% if stamps %}
  -- What `gapwatch fill` sent says nothing of the shop's own tag.
  AND NOT (IFNULL(event_name, '') IN ('purchase', 'refund') AND event_timestamp IN UNNEST({{ stamps | literal }}))
{% endif %}
{% endmacro %}
