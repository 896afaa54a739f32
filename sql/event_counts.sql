-- Events in each 5 minutes since 1970, by table and platform: all of them, and each watched one.
SELECT
  shard,
  DIV(event_timestamp, 300000000) AS bucket,
  platform,
  COUNT(*) AS events,
{% for event in watched %}
  COUNTIF(event_name = {{ event | literal }}) AS watched_{{ loop.index0 }},
{% endfor %}
{% for condition in conditions %}
  COUNTIF(condition_{{ loop.index0 }}) AS meeting_{{ loop.index0 }},
{% endfor %}
  -- A device with a wrong clock must not hide a stream that has stopped.
  MAX(IF(event_timestamp <= UNIX_MICROS({{ now | literal }}), event_timestamp, NULL)) AS newest
FROM (
{% for shard in shards %}
  SELECT {{ loop.index0 }} AS shard, event_timestamp, event_name, platform
  {%- for condition in conditions %}, ({{ condition }}) AS condition_{{ loop.index0 }}{% endfor %} FROM {{ shard.table.id | table }}
  {% if not loop.last %}
  UNION ALL
  {% endif %}
{% endfor %}
)
WHERE event_timestamp IS NOT NULL
{% if filled %}
  -- What `gapwatch fill` sent says nothing of the shop's own tag.
  AND NOT (IFNULL(event_name, '') IN ('purchase', 'refund') AND event_timestamp IN UNNEST({{ filled | literal }}))
{% endif %}
GROUP BY shard, bucket, platform
