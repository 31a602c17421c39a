CREATE TABLE {roles} (
    id        text COLLATE "C" PRIMARY KEY,
    position  bigint NOT NULL UNIQUE,
    -- The role, and those who belong to it at every facility, as `readers` name them.
    as_reader text NOT NULL,
    members   text[] NOT NULL,
    document  json NOT NULL
);

CREATE TABLE {people} (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    -- True for a second spelling of someone's id.
    merged   boolean NOT NULL,
    -- The name, as a search compares it.
    words    text,
    readers  text[] NOT NULL,
    document json NOT NULL
);
