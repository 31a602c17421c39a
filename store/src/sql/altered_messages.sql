-- The first event whose message is not the one with the digest in its metadata.
SELECT min(position)
FROM events
CROSS JOIN LATERAL json_to_record(metadata) AS given (cause text, digest text)
LEFT JOIN inbox ON inbox.id = CASE WHEN digest IS NOT NULL THEN substr(cause, length('message:') + 1)::uuid END
WHERE digest IS NOT NULL AND digest IS DISTINCT FROM encode(substr(sha256(body), 1, 16), 'hex')
