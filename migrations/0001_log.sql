-- The log, and the working tables that commit with it.

-- Locking this row makes every decision serial, across processes.
CREATE TABLE log_head (
    only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Marks this log's announcements, so that they are recognised when they come back.
    log_id          uuid NOT NULL DEFAULT gen_random_uuid(),
    position        bigint NOT NULL DEFAULT 0,
    hash            bytea NOT NULL DEFAULT decode(repeat('00', 32), 'hex'),
    recorded_at     timestamptz NOT NULL DEFAULT 'epoch',
    -- For articles, proposals and calls.
    next_own_id     bigint NOT NULL DEFAULT 1000000000
);
INSERT INTO log_head DEFAULT VALUES;

-- From aggregate_type to metadata, these are the columns that postgres-es reads.
CREATE TABLE events (
    position       bigint PRIMARY KEY,
    sequence       bigint NOT NULL,
    occurred_at    timestamptz NOT NULL,
    recorded_at    timestamptz NOT NULL,
    aggregate_type text COLLATE "C" NOT NULL,
    aggregate_id   text COLLATE "C" NOT NULL,
    event_type     text COLLATE "C" NOT NULL,
    event_version  text COLLATE "C" NOT NULL,
    subject        text COLLATE "C" NOT NULL,
    -- json, not jsonb, so that the hashed bytes survive.
    payload        json NOT NULL,
    metadata       json NOT NULL,
    salt           bytea NOT NULL,
    hash           bytea NOT NULL,
    UNIQUE (aggregate_id, aggregate_type, sequence)
);
CREATE INDEX events_by_subject ON events (subject, position);

CREATE INDEX events_by_time ON events USING brin (occurred_at);

-- The first position that was, or could yet be, recorded at or after a time. Recorded times never go back.
CREATE FUNCTION first_recorded(since timestamptz) RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    low  bigint = 1;
    high bigint = (SELECT position + 1 FROM log_head);
BEGIN
    WHILE low < high LOOP
        IF (SELECT recorded_at FROM events WHERE position = (low + high) / 2) >= since THEN
            high = (low + high) / 2;
        ELSE
            low = (low + high) / 2 + 1;
        END IF;
    END LOOP;
    RETURN low;
END
$$;

-- Most events are facts from the bus. They are easy to find without these, and so do not pay for them.
CREATE INDEX events_by_type ON events (event_type, position) WHERE aggregate_type <> 'WorkItem';
CREATE INDEX events_by_aggregate_type ON events (aggregate_type, position) WHERE aggregate_type <> 'WorkItem';
CREATE INDEX events_by_actor ON events ((metadata ->> 'actor'), position) WHERE metadata::text NOT LIKE '%"actor":"bus:%';

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP;
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Every message that took effect, as it arrived. The id follows from the message's identity.
CREATE TABLE inbox (
    id              uuid PRIMARY KEY,
    received_at     timestamptz NOT NULL,
    -- Redelivered without an identity, so it may have taken effect before.
    possible_repeat boolean NOT NULL,
    queue           text NOT NULL,
    exchange        text NOT NULL,
    routing_key     text NOT NULL,
    properties      json NOT NULL,
    body            bytea NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON inbox
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE dead_letters (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Of identity and body, so that a redelivery is not kept twice.
    fingerprint bytea NOT NULL UNIQUE,
    status      text NOT NULL DEFAULT 'Waiting' CHECK (status IN ('Waiting', 'Retried', 'Discarded')),
    reason      text NOT NULL,
    received_at timestamptz NOT NULL,
    closed_at   timestamptz,
    closed_by   text,
    queue       text NOT NULL,
    exchange    text NOT NULL,
    routing_key text NOT NULL,
    properties  json NOT NULL,
    body        bytea NOT NULL
);
CREATE INDEX dead_letters_by_status ON dead_letters (status, id);

CREATE TABLE watermarks (
    queue      text PRIMARY KEY,
    read_until timestamptz NOT NULL
);

-- One row for all of a subject's deadlines in a lane; due_at is the earliest.
CREATE TABLE deadlines (
    subject text COLLATE "C",
    lane    text COLLATE "C",
    due_at  timestamptz NOT NULL,
    entries json NOT NULL,
    PRIMARY KEY (subject, lane)
) WITH (fillfactor = 70);
CREATE INDEX deadlines_by_time ON deadlines (lane, due_at);

-- The indexes that decisions use: article id to subject, role to pending steps, and so on.
CREATE TABLE lookups (
    key     text COLLATE "C",
    subject text COLLATE "C",
    PRIMARY KEY (key, subject)
);

-- How far judging everything again under newly published rules has come.
CREATE TABLE rejudging (
    only_row     boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    rule_version bigint NOT NULL,
    last_subject text COLLATE "C" NOT NULL
);

-- A row is deleted once it has been delivered.
CREATE TABLE outbox (
    number          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id              uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at      timestamptz NOT NULL,
    destination     text COLLATE "C" NOT NULL,
    -- For calls of job handlers, the queue and pattern; otherwise empty.
    queue           text COLLATE "C" NOT NULL,
    pattern         text COLLATE "C" NOT NULL,
    thread          text COLLATE "C" NOT NULL,
    effect          json NOT NULL,
    -- The position of the event that called for it.
    follows         bigint,
    attempts        integer NOT NULL DEFAULT 0,
    -- Null while the row is parked.
    next_attempt_at timestamptz,
    last_error      text
);
CREATE INDEX outbox_by_destination ON outbox (destination, queue, number);
CREATE INDEX outbox_by_thread ON outbox (thread, destination, number);

-- Messages that the broker took, but had no queue for. They can be sent again for a while.
CREATE TABLE unrouted (LIKE outbox, PRIMARY KEY (number));

CREATE TABLE tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sha256     bytea NOT NULL UNIQUE,
    person     text NOT NULL,
    scopes     text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);

-- What has been derived from the log, and by which version of the code. Read models make their own tables.
CREATE TABLE derived (
    name         text PRIMARY KEY,
    version      text NOT NULL,
    position     bigint NOT NULL,
    rule_version bigint NOT NULL,
    built_at     timestamptz NOT NULL
);

-- Backtests and rebuilds that were started through GraphQL.
CREATE TABLE runs (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind       text NOT NULL,
    name       text NOT NULL,
    started_by text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    alive_at   timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    progress   double precision NOT NULL DEFAULT 0,
    error      text,
    result     json
);

-- A backtest's single differences.
CREATE TABLE run_rows (
    run      bigint REFERENCES runs ON DELETE CASCADE,
    list     text,
    number   bigint,
    document json NOT NULL,
    PRIMARY KEY (run, list, number)
);
