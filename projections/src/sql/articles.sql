CREATE TABLE {articles} (
    id             integer PRIMARY KEY,
    position       bigint NOT NULL UNIQUE,
    subject        text NOT NULL,
    work_item_id   text COLLATE "C",
    status         text NOT NULL,
    object_type    integer NOT NULL,
    submitter      text,
    submitted_at   timestamptz,
    -- Opened because a rule asks for it.
    automatic      boolean NOT NULL,
    aliases        integer[] NOT NULL,
    refs           text[] NOT NULL,
    supersedes     integer,
    attributes     json NOT NULL,
    amount         numeric,
    rule           text,
    rule_version   integer,
    hold_cause     text,
    hold_detail    text,
    imported       boolean NOT NULL,
    finished_at    timestamptz,
    finish_reason  text,
    conversation   json NOT NULL,
    -- Who may decide one of its pending steps.
    assignees      text[] NOT NULL,
    -- Who decided or voted on a step, and in whose name.
    deciders       text[] NOT NULL,
    readers        text[] NOT NULL
);
CREATE INDEX {articles}_by_work_item ON {articles} (work_item_id);
CREATE INDEX {articles}_by_status ON {articles} (status, position);
CREATE INDEX {articles}_by_submission ON {articles} (submitted_at);
CREATE INDEX {articles}_by_alias ON {articles} USING gin (aliases) WITH (fastupdate = off);
CREATE INDEX {articles}_by_reference ON {articles} USING gin (refs) WITH (fastupdate = off);
CREATE INDEX {articles}_by_assignee ON {articles} USING gin (assignees) WITH (fastupdate = off);
CREATE INDEX {articles}_by_decider ON {articles} USING gin (deciders) WITH (fastupdate = off);

CREATE TABLE {steps} (
    id                 text COLLATE "C" PRIMARY KEY,
    article_id         integer NOT NULL,
    number             integer NOT NULL,
    planned_role       text NOT NULL,
    -- The one that has it: the planned one, or the fallback.
    role               text NOT NULL,
    status             text NOT NULL,
    -- Side by side with the step before it.
    with_previous      boolean NOT NULL,
    need               integer NOT NULL,
    veto               boolean NOT NULL,
    votes              json NOT NULL,
    assignees          text[] NOT NULL,
    notified           text[] NOT NULL,
    activated_at       timestamptz,
    due_at             timestamptz,
    on_timeout         text,
    escalated          boolean NOT NULL,
    -- From when to when the planned role had it, if it was escalated.
    first_activated_at timestamptz,
    escalated_at       timestamptz,
    timed_out          boolean NOT NULL,
    decided_by         text,
    on_behalf_of       text,
    comment            text,
    finished_at        timestamptz
);
CREATE INDEX {steps}_by_article ON {steps} (article_id);
