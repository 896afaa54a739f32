{% from "macros.sql" import events, param %}
{% set columns = [
  "event_timestamp",
  "event_name",
  "user_pseudo_id",
  "ecommerce.transaction_id",
  "IF(event_name = 'refund', ecommerce.refund_value, ecommerce.purchase_revenue) AS revenue",
  "ecommerce.purchase_revenue_in_usd AS value_in_usd",
] %}
{% set details = [
  param("transaction_id") ~ " AS transaction_param",
  param("value") ~ " AS value_param",
  param("currency", "string_value") ~ " AS currency",
  "ecommerce.tax_value AS tax",
  "ecommerce.shipping_value AS shipping",
  param("gapfill") ~ " AS gapfill",
  "CAST(privacy_info.analytics_storage AS STRING) AS analytics_storage",
] %}
{% set items = [
  param("ga_session_id") ~ " AS session_id",
  "ARRAY(SELECT AS STRUCT i.item_id, i.item_name, i.item_variant, i.item_brand, i.item_category, i.price, i.quantity"
  ~ " FROM UNNEST(items) AS i) AS items"
] %}
{% set columns = columns + ([] if is_narrow else details) + (items if with_items else []) %}
{% set wanted = "event_name IN ('purchase', 'refund')" ~ (" AND ecommerce.transaction_id IN UNNEST(%s)" % (ids | literal) if ids else "") %}
-- Every purchase and refund event, with repeats.{{ "" if is_narrow else " It reads event_params, which is most of a table's bytes." }}
SELECT *
{% if wildcard %}
FROM (
  SELECT
    {{ columns | join(", ") }},
    PARSE_DATE('%Y%m%d', CONCAT('{{ shards[0].table.id[-8:-6] }}', _TABLE_SUFFIX)) AS table_day,
    {{ shards[0].is_daily | literal }} AS is_daily
  FROM {{ wildcard | table }}
  WHERE _TABLE_SUFFIX IN ({% for shard in shards %}{{ shard.table.id[-6:] | literal }}{{ ", " if not loop.last }}{% endfor %})
    AND {{ wanted }}
)
{% else %}
FROM {{ events(shards, columns, wanted, with_table=true) }}
{% endif %}
WHERE event_timestamp IS NOT NULL
