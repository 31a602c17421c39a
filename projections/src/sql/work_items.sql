CREATE TABLE work_items (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL UNIQUE,
    document json NOT NULL
) WITH (fillfactor = 70);
