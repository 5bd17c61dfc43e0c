-- The PostgreSQL migrations explain the columns.
CREATE TABLE takedowns (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    host       TEXT,
    user_id    INTEGER REFERENCES users,
    reason     TEXT,
    created_by INTEGER NOT NULL REFERENCES users,
    created_at INTEGER NOT NULL,
    lifted_at  INTEGER,
    links      INTEGER NOT NULL DEFAULT 0,
    CHECK ((host IS NULL) <> (user_id IS NULL))
) STRICT;
CREATE INDEX takedowns_by_age ON takedowns (created_at);

CREATE TABLE sweeps (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    task        TEXT NOT NULL,
    takedown_id INTEGER REFERENCES takedowns,
    user_id     INTEGER,
    heir_id     INTEGER,
    tag         TEXT,
    new_tag     TEXT,
    place       TEXT,
    is_repeat   INTEGER NOT NULL DEFAULT false,
    due_at      INTEGER NOT NULL
) STRICT;
