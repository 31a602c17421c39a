INSERT INTO tasks (subject, lookup, task, cause, follows)
SELECT * FROM json_to_recordset($1::json) AS given (subject text, lookup text, task text, cause text, follows bigint)
ON CONFLICT DO NOTHING
