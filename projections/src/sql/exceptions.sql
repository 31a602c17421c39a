CREATE TABLE {exceptions} (
    id                  text COLLATE "C" PRIMARY KEY,
    position            bigint NOT NULL UNIQUE,
    work_item_id        text COLLATE "C",
    type                text NOT NULL,
    open                boolean NOT NULL,
    due_at              timestamptz NOT NULL,
    solved_at           timestamptz,
    -- False once it is retracted or withdrawn.
    stands              boolean NOT NULL,
    priority            smallint NOT NULL,
    facility_id         text,
    service_provider_id text,
    provider_when_due   text,
    customer_id         text,
    contract            text,
    team                text,
    -- The team and those that it was escalated to, each by itself and with the facility after a tab.
    roles               text[] NOT NULL,
    escalated           boolean NOT NULL,
    claimed_by          text,
    snoozed_until       timestamptz,
    -- All that a search looks through, in lower case.
    words               text NOT NULL,
    document            json NOT NULL
);
CREATE INDEX {exceptions}_by_work_item ON {exceptions} (work_item_id);
CREATE INDEX {exceptions}_open ON {exceptions} (position) WHERE open;
CREATE INDEX {exceptions}_open_by_priority ON {exceptions} ((priority::bigint), position) WHERE open;
CREATE INDEX {exceptions}_by_type ON {exceptions} (type, open);
CREATE INDEX {exceptions}_by_dispatcher ON {exceptions} (claimed_by) WHERE claimed_by IS NOT NULL;
CREATE INDEX {exceptions}_by_due ON {exceptions} (due_at, position) INCLUDE (stands);
CREATE INDEX {exceptions}_by_solution ON {exceptions} (solved_at) WHERE stands AND solved_at IS NOT NULL;

CREATE TABLE {exception_trigrams} (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    trigrams smallint[] NOT NULL
) WITH (fillfactor = 80);

-- Each solution and reopening, which tell the status at a past time far sooner than the log does.
CREATE TABLE {exception_status_changes} (
    -- The event's position.
    id           bigint PRIMARY KEY,
    exception_id text COLLATE "C" NOT NULL,
    solved       boolean NOT NULL
);
CREATE INDEX {exception_status_changes}_by_exception ON {exception_status_changes} (solved, exception_id, id);
