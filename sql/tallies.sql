{% from "tally_macros.sql" import rows_of %}
-- The daily read, which `audit` makes too: counts of the rows that meet each of several conditions, by table and hour.
-- It reads event_params, which is most of a table's bytes. Email addresses are masked here, and never returned.
WITH {{ rows_of(by_rows, tables, used, filled, none, terms) }}
{%- for rows, tallies in by_rows.items() %}, of_{{ rows }} AS (
  SELECT
    day, hour, event_name,
  {% for tally in tallies %}
    IF({{ tally.where }}, {{ tally.by }}, NULL) AS label_{{ loop.index0 }},
  {% endfor %}
    COUNT(*) AS row_count
  FROM {{ rows }}
  GROUP BY day, hour, event_name{% for tally in tallies %}, label_{{ loop.index0 }}{% endfor +%}
)
{%- endfor %}, labelled AS (
{% for rows, tallies in by_rows.items() %}
  SELECT
    day, hour, tally, row_count,
    IF(tally IN UNNEST({{ by_event | literal }}), IFNULL(event_name, ''), '') AS event,
    CASE tally{% for tally in tallies %} WHEN {{ tally.name | literal }} THEN label_{{ loop.index0 }}{% endfor %} END AS label
  FROM of_{{ rows }} CROSS JOIN UNNEST({{ tallies | map(attribute="name") | list | literal }}) AS tally
  {% if not loop.last %}
  UNION ALL
  {% endif %}
{% endfor %}
), safe AS (
  SELECT
    day, hour, tally,
    SUBSTR({{ terms.masked("event") }}, 1, {{ longest }}) AS event,
    SUBSTR({{ terms.masked("label") }}, 1, {{ longest }}) AS label,
    SUM(row_count) AS row_count
  FROM labelled
  WHERE label IS NOT NULL
  GROUP BY 1, 2, 3, 4, 5
), sized AS (
  SELECT *, SUM(row_count) OVER (PARTITION BY day, tally, event, label) AS group_count FROM safe
), ranked AS (
  SELECT
    *,
    DENSE_RANK() OVER (PARTITION BY day, tally ORDER BY group_count DESC, event, label)
      <= IF(tally = 'parameters', {{ most_parameters }}, {{ most_groups }}) AS is_kept
  FROM sized
), bounded AS (
  SELECT
    day, hour, tally, IF(is_kept, event, '') AS event, IF(is_kept, label, {{ other | literal }}) AS label,
    SUM(row_count) AS row_count
  FROM ranked
  GROUP BY 1, 2, 3, 4, 5
)
SELECT
  day, tally, event, label,
  STRING_AGG(CONCAT(CAST(hour AS STRING), ',', CAST(row_count AS STRING)), ',' ORDER BY hour) AS cells
FROM bounded
GROUP BY day, tally, event, label
