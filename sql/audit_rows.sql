{% from "tally_macros.sql" import rows_of %}
-- The rows behind one result of `gapwatch audit`, counted by day. Email addresses are masked.
WITH {{ rows_of([tally.rows], tables, used, filled, tally.parameter, terms) }}
SELECT
  day,
{% if tally.is_by_event %}
  {{ terms.masked("event_name") }} AS event,
{% endif %}
{% if tally.by != "''" %}
  {{ terms.masked(tally.by) }} AS label,
{% endif %}
  COUNT(*) AS row_count
FROM {{ tally.rows }}
WHERE {{ tally.where }}
{% if tally.only %}
  AND {{ tally.only[0] }} IN UNNEST({{ tally.only[1] | literal }})
{% endif %}
GROUP BY ALL
ORDER BY day, row_count DESC
