-- Read models. Each row follows from the log; `position` is that of its aggregate's first event.

CREATE TABLE work_items (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    document json NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE exceptions (
    id                  text COLLATE "C" PRIMARY KEY,
    position            bigint NOT NULL UNIQUE,
    work_item_id        text COLLATE "C",
    type                text NOT NULL,
    open                boolean NOT NULL,
    due_at              timestamptz NOT NULL,
    priority            smallint NOT NULL,
    facility_id         text,
    service_provider_id text,
    claimed_by          text,
    snoozed_until       timestamptz,
    -- All that a search looks through, in lower case.
    words               text NOT NULL,
    document            json NOT NULL
);
CREATE INDEX exceptions_by_work_item ON exceptions (work_item_id);
CREATE INDEX open_exceptions ON exceptions (position) WHERE open;

CREATE TABLE articles (
    id           integer PRIMARY KEY,
    position     bigint NOT NULL UNIQUE,
    work_item_id text COLLATE "C",
    status       text NOT NULL,
    submitter    text,
    aliases      integer[] NOT NULL,
    refs         text[] NOT NULL,
    -- Who may decide its pending step.
    assignees    text[] NOT NULL,
    document     json NOT NULL
);
CREATE INDEX articles_by_work_item ON articles (work_item_id);
CREATE INDEX articles_by_alias ON articles USING gin (aliases) WITH (fastupdate = off);
CREATE INDEX articles_by_reference ON articles USING gin (refs) WITH (fastupdate = off);
CREATE INDEX articles_by_assignee ON articles USING gin (assignees) WITH (fastupdate = off);

CREATE TABLE roles (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    document json NOT NULL
);

CREATE TABLE people (LIKE roles INCLUDING ALL);

CREATE TABLE calls (
    id       integer PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    document json NOT NULL
);

CREATE TABLE proposals (
    id          integer PRIMARY KEY,
    position    bigint NOT NULL UNIQUE,
    call_id     integer,
    status      text NOT NULL,
    people      text[] NOT NULL,
    allocations json NOT NULL,
    document    json NOT NULL
);
CREATE INDEX proposals_by_call ON proposals (call_id);
CREATE INDEX proposals_by_person ON proposals USING gin (people) WITH (fastupdate = off);

-- One proposal's spare time does not make up for another's excess.
CREATE VIEW allocations AS
SELECT call_id, instrument_id, count(*) AS proposals,
       sum(allocated_seconds) AS allocated_seconds, sum(booked_seconds) AS booked_seconds,
       sum(greatest(booked_seconds - allocated_seconds, 0)) AS overbooked_seconds,
       coalesce(array_agg(id ORDER BY id) FILTER (WHERE booked_seconds > allocated_seconds), '{}') AS overbooked_proposals
FROM proposals,
     json_to_recordset(allocations) AS share (instrument_id integer, allocated_seconds bigint, booked_seconds bigint)
GROUP BY call_id, instrument_id;

CREATE TABLE jobs (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    queue    text NOT NULL,
    pattern  text NOT NULL,
    status   text NOT NULL,
    document json NOT NULL
);
CREATE INDEX jobs_by_queue ON jobs (queue, status, pattern);
