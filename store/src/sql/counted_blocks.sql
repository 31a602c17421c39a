-- In order, each range of positions that may have matching events: its first and last position, and their number if the
-- sums tell it. They do not for a range that lies only partly within the times, nor for the end of the log.
WITH span AS MATERIALIZED (
    SELECT CASE WHEN $8 IS NULL THEN 1 ELSE first_recorded($8) END AS first,
           CASE WHEN $9 IS NULL THEN position ELSE first_recorded($9) - 1 END AS last
    FROM log_head
)
SELECT min(first_position), max(last_position),
       CASE WHEN bool_and(coalesce(first_occurred >= $6, true) AND coalesce(last_occurred < $7, true)
                          AND first_position >= first AND last_position <= last)
       THEN sum(events) END
FROM event_counts, span
WHERE last_position >= first AND first_position <= last
  AND ($1 IS NULL OR aggregate_type = $1)
  AND ($2 IS NULL OR event_type = $2)
  AND ($3 IS NULL OR actor = $3 OR $4 AND lower(actor) = lower($3))
  AND (is_first OR NOT $5)
  AND ($6 IS NULL OR last_occurred >= $6)
  AND ($7 IS NULL OR first_occurred < $7)
GROUP BY block
UNION ALL
SELECT greatest(first, (SELECT max(block) + 1 FROM event_counts)), last, NULL FROM span
ORDER BY 1
