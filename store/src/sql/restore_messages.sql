INSERT INTO inbox (id, possible_repeat, received_at, queue, exchange, routing_key, properties, body)
SELECT id, "possibleRepeat", "receivedAt", queue, exchange, "routingKey", properties::json, decode(body, 'base64')
FROM json_to_recordset($1::json) AS given (
    id uuid, "possibleRepeat" boolean, "receivedAt" timestamptz, queue text, exchange text, "routingKey" text,
    properties text, body text
)
