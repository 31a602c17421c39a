-- Only the first row of a thread can go, which keeps the thread's order.
SELECT to_json(candidate)
FROM outbox AS candidate
WHERE destination = $1
  AND queue = $2
  AND (pattern = ANY($3)) = $4
  AND number <> ALL($5)
  AND next_attempt_at <= $6
  AND NOT EXISTS (
      SELECT FROM outbox AS earlier
      WHERE earlier.thread = candidate.thread AND earlier.destination = $1 AND earlier.number < candidate.number
  )
ORDER BY number
LIMIT $7
