-- A narrow row for each deadline, in place of a JSON list for each subject and lane, so that an index can count them.
-- The table is changed rather than replaced, which keeps its grants.
CREATE TABLE listed_deadlines AS
SELECT DISTINCT subject, entry ->> 'kind' AS kind, entry ->> 'name' AS name, (entry ->> 'dueAt')::timestamptz AS due_at
FROM deadlines, json_array_elements(entries) AS entry;
TRUNCATE deadlines;

ALTER TABLE deadlines
    DROP lane,
    DROP entries,
    ADD kind text COLLATE "C" NOT NULL,
    ADD name text COLLATE "C" NOT NULL,
    -- Set while one that could not be handled waits for its next try.
    ADD retry_at timestamptz,
    RESET (fillfactor),
    -- It has no key, and a database that publishes its changes would otherwise refuse to delete from it.
    REPLICA IDENTITY FULL;

INSERT INTO deadlines (subject, kind, name, due_at) TABLE listed_deadlines;
DROP TABLE listed_deadlines;
CREATE INDEX deadlines_by_subject ON deadlines (subject);
CREATE INDEX deadlines_by_time ON deadlines (kind, due_at) INCLUDE (name);
