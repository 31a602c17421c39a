-- $1 is the size of a block. Nothing is added until the log has all of the next one.
WITH next AS (SELECT coalesce(max(block), 0) + $1 AS block FROM event_counts)
INSERT INTO event_counts
SELECT block, aggregate_type, event_type, coalesce(actor, ''), sequence = 1, count(*),
       min(position), max(position), min(occurred_at), max(occurred_at)
FROM next, LATERAL (
    SELECT *, metadata ->> 'actor' AS actor FROM events WHERE position BETWEEN block - $1 + 1 AND block OFFSET 0
) AS event
WHERE block <= (SELECT position FROM log_head)
GROUP BY 1, 2, 3, 4, 5
ON CONFLICT DO NOTHING
