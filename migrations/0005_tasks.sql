-- Work that is too large for one commit. A row is for one subject, for those under a lookup key, or, with neither, for
-- all. The last two kinds are turned into rows of the first, a few at a time.
CREATE TABLE tasks (
    number       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject      text COLLATE "C" NOT NULL DEFAULT '',
    lookup       text COLLATE "C" NOT NULL DEFAULT '',
    task         text COLLATE "C" NOT NULL,
    -- How far that has come.
    last_subject text COLLATE "C" NOT NULL DEFAULT '',
    due_at       timestamptz NOT NULL DEFAULT now(),
    -- For the metadata of the events that it makes.
    cause        text NOT NULL,
    follows      bigint,
    UNIQUE (subject, lookup, task)
);
CREATE INDEX tasks_by_time ON tasks (due_at, number);

INSERT INTO tasks (task, last_subject, cause)
SELECT '{"Wake":null}', last_subject, CASE rule_version WHEN 0 THEN 'deadline' ELSE 'rules:' || rule_version END FROM rejudging;
DROP TABLE rejudging;

-- Format 1 sent restaffing to itself through the outbox. Restoring one of its exports calls this too.
CREATE FUNCTION move_restaffing_to_tasks() RETURNS void LANGUAGE sql AS $$
    WITH moved AS (DELETE FROM outbox WHERE destination = 'Docket' RETURNING *)
    INSERT INTO tasks (subject, task, cause, follows)
    SELECT subject, json_build_object('Restaff', effect -> 'Restaff' -> 'change')::text, 'delivery:' || id, follows
    FROM moved, json_array_elements_text(effect -> 'Restaff' -> 'subjects') AS subject
    ORDER BY number
    ON CONFLICT DO NOTHING
$$;
SELECT move_restaffing_to_tasks();
