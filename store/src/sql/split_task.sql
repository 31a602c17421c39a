-- Moves task $1 on from subject $2 to $3, unless that has been done, and adds a row for each of the subjects $4.
-- The head lock comes first, as in the writer, so that the two cannot deadlock.
WITH head AS (
    SELECT FROM log_head FOR UPDATE
), moved AS (
    UPDATE tasks SET last_subject = $3, due_at = now()
    WHERE EXISTS (SELECT FROM head) AND (number, last_subject) = ($1, $2)
    RETURNING task, cause, follows
)
INSERT INTO tasks (subject, task, cause, follows)
SELECT subject, task, cause, follows FROM moved, unnest($4::text[]) AS subject
ON CONFLICT DO NOTHING
