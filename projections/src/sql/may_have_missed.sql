-- An exception's id is its subject and a number.
SELECT regexp_replace(id, '/[0-9]+$', '') FROM exceptions WHERE open AND document ->> 'ticket_state' = 'NotConfigured'
UNION
SELECT subject FROM articles WHERE status IN ('Pending', 'Held') AND assignees <> '{}'
ORDER BY 1
