CREATE TABLE {calls} (
    id       integer PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    document json NOT NULL
);

CREATE TABLE {proposals} (
    id          integer PRIMARY KEY,
    position    bigint NOT NULL UNIQUE,
    call_id     integer,
    status      text NOT NULL,
    readers     text[] NOT NULL,
    -- All that a search looks through, in lower case.
    words       text NOT NULL,
    allocations json NOT NULL,
    document    json NOT NULL
);
CREATE INDEX {proposals}_by_call ON {proposals} (call_id);
CREATE INDEX {proposals}_by_reader ON {proposals} USING gin (readers) WITH (fastupdate = off);
