INSERT INTO dead_letters (id, fingerprint, status, reason, closed_at, closed_by,
                          received_at, queue, exchange, routing_key, properties, body)
OVERRIDING SYSTEM VALUE
SELECT id, decode(fingerprint, 'hex'), status, reason, "closedAt", "closedBy",
       "receivedAt", queue, exchange, "routingKey", properties::json, decode(body, 'base64')
FROM json_to_recordset($1::json) AS given (
    id bigint, fingerprint text, status text, reason text, "closedAt" timestamptz, "closedBy" text,
    "receivedAt" timestamptz, queue text, exchange text, "routingKey" text, properties text, body text
)
