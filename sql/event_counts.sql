{% from "macros.sql" import not_filled, numbered %}
-- Events in each 5 minutes since 1970, by table and platform: all of them, and each watched one.
WITH buckets AS (
  SELECT
    shard,
    DIV(event_timestamp, 300000000) AS bucket,
    platform,
    COUNT(*) AS events,
{% for event in watched %}
    COUNTIF(event_name = {{ event | literal }}) AS watched_{{ loop.index0 }},
{% endfor %}
{% for measure in measures %}
    IFNULL({{ measure.sql }}, 0) AS measure_{{ loop.index0 }},
{% endfor %}
    -- A device with a wrong clock must not hide a stream that has stopped.
    MAX(IF(event_timestamp <= UNIX_MICROS({{ now | literal }}), event_timestamp, NULL)) AS newest
  FROM {{ numbered(tables) | indent(2) }}
  WHERE event_timestamp IS NOT NULL
{{ not_filled(filled) }}
  GROUP BY shard, bucket, platform
)
-- A day's numbers go in one cell, since each cell of an answer takes a few hundred bytes to parse.
SELECT
  shard,
  platform,
  SUM(events) AS events,
  STRING_AGG(CONCAT(
    CAST(IFNULL(newest, 0) AS STRING), ',', CAST(bucket AS STRING), ',', CAST(events AS STRING)
{%- for _ in watched %}, ',', CAST(watched_{{ loop.index0 }} AS STRING){% endfor %}
{%- for _ in measures %}, ',', CAST(measure_{{ loop.index0 }} AS STRING){% endfor +%}
  ), ',' ORDER BY bucket) AS cells
FROM buckets
GROUP BY shard, platform
