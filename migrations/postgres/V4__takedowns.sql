CREATE TABLE takedowns (
    id         BIGSERIAL PRIMARY KEY,
    host       TEXT COLLATE "C",
    user_id    BIGINT REFERENCES users,
    reason     TEXT,
    created_by BIGINT NOT NULL REFERENCES users,
    created_at TIMESTAMPTZ NOT NULL,
    lifted_at  TIMESTAMPTZ,
    -- How many it has blocked.
    links      BIGINT NOT NULL DEFAULT 0,
    CHECK ((host IS NULL) <> (user_id IS NULL))
);
CREATE INDEX takedowns_by_age ON takedowns (created_at, id);

-- Edits of many links that are under way. Any write node takes the next step of one that is due.
CREATE TABLE sweeps (
    id          BIGSERIAL PRIMARY KEY,
    -- block, lift, retag or hand-over. Each uses some of the next five columns.
    task        TEXT NOT NULL,
    takedown_id BIGINT REFERENCES takedowns,
    user_id     BIGINT,
    heir_id     BIGINT,
    tag         TEXT,
    new_tag     TEXT,
    -- The cursor after the links that are done.
    place       TEXT,
    -- Whether this is the second pass, for writes that were in flight during the first.
    is_repeat   BOOLEAN NOT NULL DEFAULT false,
    -- A node that takes a step moves this ahead, which keeps the others off until it is done or dead.
    due_at      TIMESTAMPTZ NOT NULL
);
