-- A request's key is taken before it runs, and its answer is added afterwards.
CREATE TABLE idempotency_keys (
    person      text COLLATE "C",
    key         text COLLATE "C",
    fingerprint bytea NOT NULL,
    taken_at    timestamptz NOT NULL DEFAULT now(),
    answer      text,
    PRIMARY KEY (person, key)
);
