-- Of the rows with one ordering key, which is the column `thread`, only the first can go.
-- The row lock is a write, so nothing is handed out while its result could not be recorded.
SELECT to_json(candidate)
FROM outbox AS candidate
WHERE destination = $1
  AND queue = $2
  AND (pattern = ANY($3)) = $4
  AND number <> ALL($5)
  -- A new row does not wait, even if the log's time is ahead of the clock.
  AND (next_attempt_at <= $6 OR next_attempt_at = created_at)
  AND NOT EXISTS (
      SELECT FROM outbox AS earlier
      WHERE earlier.thread = candidate.thread AND earlier.destination = $1 AND earlier.number < candidate.number
  )
ORDER BY number
LIMIT $7
FOR KEY SHARE
