-- The delete does not see the new rows. Replacing them all needs no trust in what is stored.
WITH replaced AS (DELETE FROM deadlines WHERE subject = ANY($1))
INSERT INTO deadlines (subject, kind, name, due_at)
SELECT unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::timestamptz[])
