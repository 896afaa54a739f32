-- The shadow table, as the next run of `recover` needs it.
SELECT
  event_date,
  event_timestamp,
  user_pseudo_id,
  privacy_info.analytics_storage,
  ecommerce.purchase_revenue,
  ecommerce.purchase_revenue_in_usd,
  ecommerce.tax_value,
  ecommerce.shipping_value,
  ARRAY(
    SELECT AS STRUCT i.item_id, i.item_name, i.item_variant, i.item_brand, i.item_category, i.price, i.quantity
    FROM UNNEST(items) AS i
  ) AS items,
  collected_traffic_source.manual_source,
  collected_traffic_source.manual_medium,
  collected_traffic_source.manual_campaign_name,
  session_traffic_source_last_click.cross_channel_campaign.default_channel_group,
  source,
  recovery
FROM {{ table | table }}
