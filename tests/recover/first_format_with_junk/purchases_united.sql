CREATE OR REPLACE VIEW `acme.analytics_recovered_123.purchases_united` AS
-- Each transaction once: the shadow table's rows, and the export's purchases that none of those stands for.
-- A filter on purchase_date limits the export tables that are read.
WITH known_ids AS (
  SELECT DISTINCT spelling
  FROM `acme.analytics_recovered_123.purchase_events_recovered` AS recovered, UNNEST(recovered.recovery.aliases) AS spelling
),
known_events AS (
  SELECT seen.event_timestamp, seen.value
  FROM `acme.analytics_recovered_123.purchase_events_recovered` AS recovered, UNNEST(recovered.recovery.export_events) AS seen
),
-- What a purchase would look like, should GA4 deliver it later with no ID to go by. The hour is there to join on.
awaited AS (
  SELECT
    hour_number,
    recovered.event_timestamp,
    recovered.user_pseudo_id,
    recovered.ecommerce.purchase_revenue AS value,
    recovered.recovery.reach_start,
    recovered.recovery.reach_end
  FROM `acme.analytics_recovered_123.purchase_events_recovered` AS recovered, UNNEST(GENERATE_ARRAY(
    DIV(recovered.recovery.reach_start, 3600000000), DIV(recovered.recovery.reach_end, 3600000000)
  )) AS hour_number
),
exported AS (
  SELECT
    PARSE_DATE('%Y%m%d', RIGHT(_TABLE_SUFFIX, 8)) AS purchase_date,
    event_timestamp,
    IF(
      LOWER(TRIM(ecommerce.transaction_id)) IN ('', '(not set)', 'null', 'undefined'),
      NULL,
      TRIM(ecommerce.transaction_id)
    ) AS transaction_id,
    ecommerce.purchase_revenue AS value,
    ecommerce.purchase_revenue_in_usd AS value_in_usd,
    ecommerce.tax_value AS tax,
    ecommerce.shipping_value AS shipping,
    user_pseudo_id,
    session_traffic_source_last_click.manual_campaign.source AS session_source,
    session_traffic_source_last_click.manual_campaign.medium AS session_medium,
    session_traffic_source_last_click.manual_campaign.campaign_name AS session_campaign_name
  FROM `acme.analytics_123.events_*`
  -- Letters sort after digits, so this leaves out the twins of daily tables.
  WHERE _TABLE_SUFFIX BETWEEN '20000101' AND '20991231'
    AND LENGTH(_TABLE_SUFFIX) = 8
    AND event_name = 'purchase'
),
unclaimed AS (
  SELECT exported.*
  FROM exported
  LEFT JOIN known_ids ON known_ids.spelling = exported.transaction_id
  LEFT JOIN known_events
    ON known_events.event_timestamp = exported.event_timestamp
    AND exported.transaction_id IS NULL
    AND COALESCE(ABS(exported.value - known_events.value) < 0.011, TRUE)
  LEFT JOIN awaited
    ON awaited.hour_number = DIV(exported.event_timestamp, 3600000000)
    AND exported.event_timestamp >= awaited.reach_start
    AND exported.event_timestamp < awaited.reach_end
    AND CASE
      -- The ID that matches may be in a parameter, with another one here.
      WHEN exported.transaction_id IS NOT NULL
        THEN exported.user_pseudo_id = awaited.user_pseudo_id AND ABS(exported.value - awaited.value) < 0.011 AND ABS(exported.event_timestamp - awaited.event_timestamp) < 120000000
      WHEN exported.user_pseudo_id = awaited.user_pseudo_id THEN TRUE
      -- A server that manages cookies changes the client ID, but hardly the time.
      WHEN exported.user_pseudo_id != awaited.user_pseudo_id THEN ABS(exported.value - awaited.value) < 0.011 AND ABS(exported.event_timestamp - awaited.event_timestamp) < 120000000
      ELSE ABS(exported.value - awaited.value) < 0.011
    END
  WHERE known_ids.spelling IS NULL AND known_events.event_timestamp IS NULL AND awaited.hour_number IS NULL
),
-- Each purchase is echoed on the next days, where it outranks a repeat of itself. Looking back over all days
-- would read every table, whatever the filter.
echoed AS (
  SELECT *, FALSE AS is_echo FROM unclaimed
  UNION ALL
  SELECT * REPLACE (purchase_date + 1 AS purchase_date), TRUE FROM exported WHERE transaction_id IS NOT NULL
  UNION ALL
  SELECT * REPLACE (purchase_date + 2 AS purchase_date), TRUE FROM exported WHERE transaction_id IS NOT NULL
  UNION ALL
  SELECT * REPLACE (purchase_date + 3 AS purchase_date), TRUE FROM exported WHERE transaction_id IS NOT NULL
)
SELECT
  purchase_date,
  TIMESTAMP_MICROS(event_timestamp) AS purchased_at,
  transaction_id,
  'ga4_export' AS source,
  value,
  -- The export names the currency only among the parameters, which cost too much to read here.
  IF(value = value_in_usd AND value != 0, 'USD', NULL) AS currency,
  value_in_usd,
  tax,
  shipping,
  user_pseudo_id,
  session_source,
  session_medium,
  session_campaign_name,
  FALSE AS is_provisional
FROM echoed
WHERE TRUE
QUALIFY NOT is_echo AND ROW_NUMBER() OVER (
  PARTITION BY purchase_date, COALESCE(
    transaction_id,
    CONCAT(user_pseudo_id, ' ', CAST(value AS STRING)),
    CONCAT(COALESCE(user_pseudo_id, ''), ' at ', CAST(event_timestamp AS STRING), ' ', CAST(COALESCE(value, 0) AS STRING))
  )
  ORDER BY is_echo DESC, event_timestamp
) = 1
UNION ALL
SELECT
  PARSE_DATE('%Y%m%d', event_date),
  TIMESTAMP_MICROS(event_timestamp),
  ecommerce.transaction_id,
  source,
  ecommerce.purchase_revenue,
  recovery.currency,
  ecommerce.purchase_revenue_in_usd,
  ecommerce.tax_value,
  ecommerce.shipping_value,
  user_pseudo_id,
  session_traffic_source_last_click.manual_campaign.source,
  session_traffic_source_last_click.manual_campaign.medium,
  session_traffic_source_last_click.manual_campaign.campaign_name,
  recovery.is_provisional
FROM `acme.analytics_recovered_123.purchase_events_recovered`
