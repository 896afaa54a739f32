{% from "macros.sql" import not_filled, numbered %}
{% macro sums(measures) %}{% for measure in measures %}, SUM(m{{ loop.index0 }}) AS m{{ loop.index0 }}{% endfor %}{% endmacro %}
{% macro aggregates(measures) %}
{% for measure in measures %}
    IFNULL({{ measure.sql }}, 0) AS m{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}
{% macro cells(measures) %}
ARRAY_TO_STRING([CAST(bucket AS STRING), IF(is_app, '1', '0')
{%- for measure in measures %}, CAST(m{{ loop.index0 }} AS STRING){% endfor %}], ',')
{%- endmacro %}
-- Visits and other measures in each quarter of an hour since 1970, by table: in all, for the largest segments of each
-- grouping of dimensions, and for the largest events. A visit is one visitor in one quarter of an hour.
WITH events AS (
  SELECT *, DIV(event_timestamp, 900000000) AS bucket, IFNULL(platform, 'WEB') != 'WEB' AS is_app
  FROM {{ numbered(tables) | indent(2) }}
  WHERE event_timestamp IS NOT NULL
{{ not_filled(filled) -}}
), visits AS (
  SELECT
    shard, bucket, is_app, {{ dimensions | join(", ") }},
{{ aggregates(by_visit) }}
  FROM events
  GROUP BY shard, bucket, is_app, user_pseudo_id, {{ dimensions | join(", ") }}
), alike AS (
  SELECT shard, bucket, is_app, {{ dimensions | join(", ") }}{{ sums(by_visit) }}
  FROM visits
  GROUP BY shard, bucket, is_app, {{ dimensions | join(", ") }}
), in_segments AS (
  SELECT
    shard, grouping_number, bucket, is_app,
{% for place in range(2) %}
    SUBSTR(CASE grouping_number
    {% for grouping in groupings %}
      WHEN {{ loop.index0 }} THEN {{ grouping[place] if grouping | length > place else "'-'" }}
    {% endfor %}
    END, 1, {{ longest_value }}) AS value_{{ place }}{{ "," if place == 0 }}
{%- endfor %}{{ sums(by_visit) }}
  FROM alike CROSS JOIN UNNEST({{ range(groupings | length) | list | literal }}) AS grouping_number
  GROUP BY shard, grouping_number, bucket, is_app, value_0, value_1
), visits_by_event AS (
  SELECT
    shard, bucket, is_app, event_name,
{{ aggregates(by_event) }}
  FROM events
  GROUP BY shard, bucket, is_app, user_pseudo_id, event_name
), in_events AS (
  SELECT shard, bucket, is_app, SUBSTR(event_name, 1, {{ longest_value }}) AS value_0{{ sums(by_event) }}
  FROM visits_by_event
  GROUP BY shard, bucket, is_app, value_0
), series AS (
  SELECT
    shard, grouping_number, value_0, value_1, SUM(m0) AS visits, SUM(m1) AS engaged,
    STRING_AGG({{ cells(by_visit) }}, ',' ORDER BY bucket, is_app) AS cells
  FROM in_segments
  WHERE value_0 NOT IN {{ not_values }} AND value_1 NOT IN {{ not_values }}
  GROUP BY shard, grouping_number, value_0, value_1
  UNION ALL
  SELECT
    shard, -1 AS grouping_number, value_0, '-' AS value_1, SUM(m0) AS visits, 0 AS engaged,
    STRING_AGG({{ cells(by_event) }}, ',' ORDER BY bucket, is_app) AS cells
  FROM in_events
  WHERE value_0 IS NOT NULL
  GROUP BY shard, value_0
), sized AS (
  -- A flood of bots must not push the segments of real visitors out of the answer.
  SELECT
    *,
    GREATEST(
      visits / GREATEST(MAX(visits) OVER (PARTITION BY shard), 1),
      engaged / GREATEST(MAX(engaged) OVER (PARTITION BY shard), 1)
    ) AS share
  FROM series
), ranked AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY shard, grouping_number ORDER BY share DESC, value_0, value_1) AS place
  FROM sized
)
SELECT shard, grouping_number, {{ masked("value_0") }} AS value_0, {{ masked("value_1") }} AS value_1, cells
FROM ranked
WHERE IF(
  grouping_number = -1,
  place <= {{ most_events }},
  place <= {{ most_segments }} AND share >= {{ smallest_share }}
)
