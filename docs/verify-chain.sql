-- The first position at which the log has a gap or a wrong hash; null if it has none.
SELECT min(position)
FROM (
    SELECT *,
           row_number() OVER (ORDER BY position) AS expected_position,
           lag(hash, 1, decode(repeat('00', 32), 'hex')) OVER (ORDER BY position) AS previous
    FROM events
) AS event
WHERE position <> expected_position
   OR hash <> sha256(
          previous
          || int8send(position)
          || int8send(sequence)
          || int8send((extract(epoch FROM occurred_at) * 1000000)::bigint)
          || int8send((extract(epoch FROM recorded_at) * 1000000)::bigint)
          || (SELECT string_agg(int8send(octet_length(part)) || convert_to(part, 'UTF8'), '' ORDER BY place)
              FROM unnest(ARRAY[aggregate_type, aggregate_id, event_type, event_version, subject, metadata::text])
                   WITH ORDINALITY AS parts (part, place))
          || sha256(salt || convert_to(payload::text, 'UTF8')))
