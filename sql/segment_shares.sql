{% from "macros.sql" import numbered %}
-- Each segment's share of the visitors in the last {{ hours }} hours, against the same hours of the {{ days }} days before.
-- The segments that lack the most visitors come first.
WITH events AS (
  SELECT *, DIV(UNIX_MICROS({{ until | literal }}) - event_timestamp, 3600000000) AS hours_ago
  FROM {{ numbered(tables) | indent(2) }}
  WHERE event_timestamp < UNIX_MICROS({{ until | literal }})
), in_segments AS (
  SELECT
    dimension,
    CASE dimension
{% for dimension in dimensions %}
      WHEN {{ dimension | literal }} THEN {{ dimension }}
{% endfor %}
    END AS segment,
    DIV(hours_ago, 24) AS days_ago,
    COUNT(DISTINCT user_pseudo_id) AS visitors
  FROM events CROSS JOIN UNNEST({{ dimensions | literal }}) AS dimension
  WHERE MOD(hours_ago, 24) < {{ hours }} AND DIV(hours_ago, 24) <= {{ days }}
  GROUP BY dimension, segment, days_ago
), periods AS (
  SELECT dimension, segment, SUM(IF(days_ago = 0, visitors, 0)) AS lately, SUM(IF(days_ago > 0, visitors, 0)) AS earlier
  FROM in_segments
  GROUP BY dimension, segment
), shares AS (
  SELECT
    dimension, segment, lately,
    SAFE_DIVIDE(earlier, SUM(earlier) OVER (PARTITION BY dimension)) AS share_before,
    SAFE_DIVIDE(lately, SUM(lately) OVER (PARTITION BY dimension)) AS share_after
  FROM periods
)
SELECT
  dimension, segment, lately AS visitors,
  ROUND(100 * share_before, 1) AS percent_before, ROUND(100 * share_after, 1) AS percent_after
FROM shares
WHERE segment IS NOT NULL AND (share_before >= 0.01 OR share_after >= 0.01)
ORDER BY share_after - share_before, dimension, segment
