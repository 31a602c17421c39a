INSERT INTO events (position, sequence, occurred_at, recorded_at, aggregate_type, aggregate_id, event_type, event_version,
                    subject, payload, metadata, salt, hash)
SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8),
       unnest($9), unnest($10)::json, unnest($11)::json, unnest($12), unnest($13)
