SELECT json_build_object(
    'position', position,
    'rule_version', (SELECT greatest(count(*), 1) FROM events WHERE event_type = 'RulesPublished' AND subject = 'rules'),
    'rejudging', EXISTS (SELECT FROM tasks WHERE (subject, lookup) = ('', '') OR cause LIKE 'rules:%'),
    'instances', (SELECT count(*) FROM {instances}),
    'oldest_due', (
        SELECT min(due_at)
        FROM unnest($1::text[]) AS kinds (kind),
             LATERAL (SELECT due_at FROM deadlines WHERE deadlines.kind = kinds.kind AND due_at <= now() ORDER BY due_at LIMIT 1) AS due
    ),
    'queues', (
        SELECT coalesce(json_agg(queue ORDER BY name), '[]') FROM (
            SELECT queue AS name, read_until, coalesce(dead_letters, 0) AS dead_letters
            FROM watermarks
            FULL JOIN (
                SELECT queue, count(*) AS dead_letters FROM dead_letters WHERE status = 'Waiting' GROUP BY 1
            ) AS letters USING (queue)
        ) AS queue
    ),
    'destinations', (
        SELECT coalesce(json_agg(one ORDER BY name), '[]') FROM (
            SELECT destination AS name,
                   count(next_attempt_at) AS waiting,
                   count(*) FILTER (WHERE is_routed AND next_attempt_at IS NULL) AS parked,
                   count(*) FILTER (WHERE NOT is_routed) AS unrouted,
                   min(created_at) FILTER (WHERE is_routed) AS oldest
            FROM (
                SELECT destination, next_attempt_at, created_at, true AS is_routed FROM outbox
                UNION ALL SELECT destination, NULL, created_at, false FROM unrouted
            ) AS deliveries
            GROUP BY 1
        ) AS one
    )
)
FROM log_head
