-- The rows that event_counts should have for `blocks`, whose size is $1.
SELECT block, aggregate_type, event_type, coalesce(actor, ''), sequence = 1,
       ceil(log(greatest(date_part('epoch', recorded_at - occurred_at), 1)))::smallint, count(*)::integer,
       min(position), max(position), min(occurred_at), max(occurred_at)
FROM blocks, LATERAL (
    SELECT *, metadata ->> 'actor' AS actor FROM events WHERE position BETWEEN block - $1 + 1 AND block OFFSET 0
) AS event
GROUP BY 1, 2, 3, 4, 5, 6
