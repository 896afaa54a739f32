{% from "macros.sql" import param %}
{% set places = places + [[param("source", "string_value"), param("medium", "string_value"), param("campaign", "string_value")]] %}
-- The source, medium and campaign of some clients' sessions: from the best place that has them, at the first event.
WITH candidates AS (
  SELECT
    user_pseudo_id,
    {{ param("ga_session_id") }} AS session_id,
    event_timestamp,
    {{ channel_group or "CAST(NULL AS STRING)" }} AS channel_group,
{% for place in places %}
  {% set rank = loop.index %}
  {% for path in place %}
    NULLIF({{ path or "CAST(NULL AS STRING)" }}, '(not set)') AS part_{{ rank }}_{{ loop.index }},
  {% endfor %}
{% endfor %}
  FROM {{ shard.table.id | table }}
  WHERE user_pseudo_id IN (SELECT client FROM UNNEST(SPLIT({{ clients | join(" ") | literal }}, ' ')) AS client)
),
ranked AS (
  SELECT
    *,
    CASE{% for _ in places %} WHEN part_{{ loop.index }}_1 != '' THEN {{ loop.index }}{% endfor %} END AS place
  FROM candidates
)
SELECT
{% for name in ("source", "medium", "campaign_name") %}
  {% set part = loop.index %}
  CASE place{% for _ in places %} WHEN {{ loop.index }} THEN part_{{ loop.index }}_{{ part }}{% endfor %} END AS {{ name }},
{% endfor %}
  channel_group,
  user_pseudo_id,
  session_id
FROM ranked
WHERE place IS NOT NULL AND session_id IS NOT NULL
QUALIFY ROW_NUMBER() OVER (PARTITION BY user_pseudo_id, session_id ORDER BY place, event_timestamp) = 1
