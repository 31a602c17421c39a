-- A lane with no deadline left has a null due_at.
WITH given AS (
    SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[]) AS given (subject, lane, due_at, entries)
), ended AS (
    DELETE FROM deadlines
    USING given
    WHERE given.due_at IS NULL AND deadlines.subject = given.subject AND deadlines.lane = given.lane
)
INSERT INTO deadlines (subject, lane, due_at, entries)
SELECT subject, lane, due_at, entries::json FROM given WHERE due_at IS NOT NULL
ON CONFLICT (subject, lane) DO UPDATE SET due_at = excluded.due_at, entries = excluded.entries
WHERE (deadlines.due_at, deadlines.entries::text) <> (excluded.due_at, excluded.entries::text)
