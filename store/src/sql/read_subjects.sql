SELECT position, subject, aggregate_type, aggregate_id, event_version, payload::text
FROM events
WHERE subject = ANY($1)
ORDER BY subject, position
