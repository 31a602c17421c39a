-- Only the first row of a thread can go, which keeps the thread's order.
SELECT to_json(candidate)
FROM outbox AS candidate
WHERE destination = $1
  AND next_attempt_at <= $2
  AND NOT EXISTS (
      SELECT FROM outbox AS earlier
      WHERE earlier.thread = candidate.thread AND earlier.destination = $1 AND earlier.number < candidate.number
  )
ORDER BY number
LIMIT $3
