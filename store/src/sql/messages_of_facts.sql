-- The message of each fact, which $1 and $2 name by work item and sequence number. OFFSET keeps it to two lookups a fact.
SELECT place, message.*
FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS wanted (item, number, place),
LATERAL (
    SELECT metadata ->> 'cause' AS cause FROM events
    WHERE (aggregate_id, aggregate_type, sequence) = (item, 'WorkItem', number) OFFSET 0
) AS fact,
LATERAL (
    SELECT {columns} FROM inbox WHERE id = (CASE WHEN cause LIKE 'message:%' THEN substr(cause, 9) END)::uuid OFFSET 0
) AS message
