-- zstd dictionaries for the inbox. They are trained on masked samples, so that a message can be erased without them.
CREATE TABLE dictionaries (
    id      integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    content bytea NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON dictionaries
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- A new row has its queue, exchange, routing key, properties and body in one zstd frame. Older rows stay as they are.
ALTER TABLE inbox
    ALTER queue DROP NOT NULL,
    ALTER exchange DROP NOT NULL,
    ALTER routing_key DROP NOT NULL,
    ALTER properties DROP NOT NULL,
    ALTER body DROP NOT NULL,
    ADD dictionary integer,
    ADD frame bytea,
    ALTER frame SET STORAGE EXTERNAL;
