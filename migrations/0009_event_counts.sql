-- How many events of each kind a block of the log has. Blocks are added behind the writer; counts read the rest.
CREATE TABLE event_counts (
    -- The block's last position.
    block          bigint,
    aggregate_type text COLLATE "C",
    event_type     text COLLATE "C",
    actor          text,
    -- Whether they are the first of their aggregates.
    is_first       boolean,
    -- The seconds from occurring to being recorded, as a power of ten. A few late events would blur a whole row's times.
    delay          smallint,
    events         integer NOT NULL,
    first_position bigint NOT NULL,
    last_position  bigint NOT NULL,
    first_occurred timestamptz NOT NULL,
    last_occurred  timestamptz NOT NULL,
    PRIMARY KEY (block, aggregate_type, event_type, actor, is_first, delay)
);

-- A rare fact was found only by reading the whole log. Status changes are most of it, and need no index.
DROP INDEX events_by_type;
CREATE INDEX events_by_type ON events (event_type, position) WHERE event_type <> 'WorkItemStatusChanged';
