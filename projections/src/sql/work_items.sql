CREATE TABLE {work_items} (
    position      bigint NOT NULL,
    created_at    timestamptz,
    eta           timestamptz,
    checked_in_at timestamptz,
    open          boolean NOT NULL,
    completed     boolean NOT NULL,
    on_hold       boolean NOT NULL,
    is_complex    boolean NOT NULL,
    id            text COLLATE "C" PRIMARY KEY,
    status        text,
    approval      text,
    priority      text,
    workflow      text,
    category      text,
    customer_id   text,
    facility_id   text,
    provider      text COLLATE "C",
    requested_by  text,
    time_zone     text,
    -- As text, which keeps their scale.
    amount        text,
    not_to_exceed text,
    description   text,
    -- The company's own, as JSON values, and for each that cannot be read the cause. Null where there is none.
    fields        jsonb,
    unreadable    jsonb
) WITH (fillfactor = 80);
