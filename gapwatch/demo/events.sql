-- DuckDB's SQL, not BigQuery's: spreads a day's counts into rows shaped like the GA4 export.
WITH cells AS (
  SELECT unnest(getvariable('cells')::JSON::BIGINT[][]) AS cell
), copies AS (
  SELECT cell[1] AS event, cell[2] AS platform, cell[3] AS bucket, unnest(range(cell[4])) AS copy, visitors
  -- A visit is a quarter of an hour, and about eight events.
  FROM (SELECT cell, 1 + sum(cell[4]) OVER (PARTITION BY cell[3] // 3)::BIGINT // 8 AS visitors FROM cells)
), dice AS (
  SELECT *, hash(hash(getvariable('midnight') + getvariable('seed')) // 2 + ((bucket * 64 + event) * 8 + platform) * 1000003 + copy) AS roll
  FROM copies
), visits AS (
  SELECT
    getvariable('events')[event + 1] AS event_name,
    getvariable('platforms')[platform + 1] AS platform,
    getvariable('midnight') + bucket * getvariable('width') + (roll % getvariable('width'))::BIGINT AS event_timestamp,
    (hash(roll) % 1000) / 1000 AS luck,
    (getvariable('midnight') // 1000000 + bucket // 3 * 900)::BIGINT AS session_id,
    hash(hash(hash(getvariable('midnight') + bucket // 3) // 2 + roll // 7 % visitors) % getvariable('audience')) AS visitor,
    (18 + roll // 11 % 14000 / 100)::DECIMAL(9, 2)::DOUBLE AS basket,
    (1000000 * (getvariable('day') - getvariable('first_day') + 1) + bucket * 3000 + platform * 1000 + copy)::VARCHAR
      AS order_number,
    event_name = 'purchase' AS is_purchase
  FROM dice
), visitors AS (
  SELECT
    *,
    platform = 'WEB' AS is_web,
    CASE WHEN visitor // 5 % 10 < 6 OR NOT is_web THEN 'mobile' WHEN visitor // 5 % 10 < 9 THEN 'desktop' ELSE 'tablet' END
      AS category,
    CASE WHEN is_web THEN visitor // 19 % 100 < 35 ELSE platform = 'IOS' END AS is_apple,
    (1 + floor(8 * pow(visitor // 13 % 1000 / 1000, 4)))::INT AS land,
    CASE WHEN visitor // 23 % 5 = 0 AND event_name NOT IN ('view_item', 'add_to_cart', 'purchase') THEN 'blog.shop.example'
      ELSE 'shop.example' END AS hostname
  FROM visits
)
SELECT
  strftime(getvariable('day'), '%Y%m%d') AS event_date,
  event_timestamp,
  event_name,
  platform,
  (100000000 + visitor % 900000000)::VARCHAR || '.' || (1700000000 + visitor % 9999999)::VARCHAR AS user_pseudo_id,
  CASE WHEN visitor // 3 % 6 = 0 THEN 'u' || (visitor % 50000)::VARCHAR END AS user_id,
  {'category': category,
   'operating_system': CASE WHEN category = 'desktop' THEN if(is_apple, 'Macintosh', 'Windows') ELSE if(is_apple, 'iOS', 'Android') END,
   'web_info': {
     'hostname': CASE WHEN is_web THEN hostname END,
     'browser': CASE WHEN NOT is_web THEN NULL WHEN is_apple AND visitor // 29 % 10 < 7 THEN 'Safari'
       WHEN visitor // 31 % 10 = 0 THEN 'Firefox' ELSE 'Chrome' END}} AS device,
  {'country': ['United States', 'Canada', 'United Kingdom', 'Germany', 'Australia', 'France', 'Japan', 'Mexico'][land],
   'continent': ['Americas', 'Americas', 'Europe', 'Europe', 'Oceania', 'Europe', 'Asia', 'Americas'][land]} AS geo,
  {'version': CASE WHEN NOT is_web THEN if(visitor // 37 % 3 = 0, '4.1.0', '4.2.0') END} AS app_info,
  {'manual_source': ['google', 'newsletter', 'instagram'][(visitor // 17 % 3 + 1)::INT],
   'manual_medium': ['cpc', 'email', 'social'][(visitor // 17 % 3 + 1)::INT]} AS collected_traffic_source,
  [{'key': 'ga_session_id', 'value': {'string_value': NULL::VARCHAR, 'int_value': session_id}},
   {'key': CASE WHEN is_purchase THEN 'currency' ELSE 'page_location' END,
    'value': {'string_value': CASE WHEN is_purchase THEN 'USD' ELSE 'https://shop.example/' END, 'int_value': NULL::BIGINT}}
  ] AS event_params,
  {'transaction_id': CASE WHEN is_purchase THEN order_number END,
   'purchase_revenue': CASE WHEN is_purchase THEN basket END} AS ecommerce,
  luck
FROM visitors
