CREATE TABLE {saved_views} (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    name     text NOT NULL,
    owner    text NOT NULL,
    team     text COLLATE "C",
    settings text NOT NULL,
    deleted  boolean NOT NULL
);
