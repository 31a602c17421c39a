WITH appended AS (
    INSERT INTO events (position, sequence, occurred_at, aggregate_type, aggregate_id, event_type, event_version,
                        subject, payload, metadata, salt, hash, recorded_at)
    SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::text[]),
           unnest($5::text[]), unnest($6::text[]), unnest($7::text[]), unnest($8::text[]),
           unnest($9::text[])::json, unnest($10::text[])::json, unnest($11::bytea[]), unnest($12::bytea[]),
           unnest($17::timestamptz[])
)
UPDATE log_head SET recorded_at = $13, position = $14, hash = $15, next_own_id = $16
