-- Parked, because the original may have sent them since the export.
INSERT INTO outbox (id, created_at, destination, queue, pattern, thread, effect, follows, last_error)
SELECT id, "createdAt", destination, queue, pattern, thread, effect, follows, 'it was waiting when the export was made'
FROM json_to_recordset($1::json) AS given (
    id uuid, "createdAt" timestamptz, destination text, queue text, pattern text, thread text, effect json, follows bigint
)
