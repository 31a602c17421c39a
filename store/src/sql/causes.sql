-- The result of a delivery leads back to the event that called for it.
WITH RECURSIVE chain (start, metadata) AS (
    SELECT position, metadata FROM events WHERE position = ANY($1)
    UNION ALL
    SELECT start, (SELECT metadata FROM events WHERE position = (chain.metadata ->> 'follows')::bigint)
    FROM chain
    WHERE metadata ->> 'cause' LIKE 'delivery:%'
)
SELECT start, substr(metadata ->> 'cause', length('message:') + 1)::uuid FROM chain WHERE metadata ->> 'cause' LIKE 'message:%'
