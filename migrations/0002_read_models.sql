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
