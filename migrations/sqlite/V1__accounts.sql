-- The PostgreSQL migrations explain the columns. Here, times are microseconds since 1970.
CREATE TABLE users (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    role         TEXT NOT NULL,
    is_suspended INTEGER NOT NULL DEFAULT false,
    created_at   INTEGER NOT NULL,
    deleted_at   INTEGER,
    password     TEXT,
    epoch        INTEGER NOT NULL DEFAULT 0,
    invitation   BLOB UNIQUE,
    invited_till INTEGER
) STRICT;
CREATE UNIQUE INDEX users_by_name ON users (lower(name)) WHERE deleted_at IS NULL;

INSERT INTO users (name, role, created_at) VALUES ('admin', 'admin', unixepoch() * 1000000);

CREATE TABLE api_keys (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id    INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    name       TEXT NOT NULL,
    prefix     TEXT NOT NULL,
    digest     BLOB NOT NULL UNIQUE,
    can_read   INTEGER NOT NULL,
    can_write  INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;
CREATE INDEX api_keys_by_user ON api_keys (user_id, created_at);

CREATE TABLE sign_ins (
    digest     BLOB PRIMARY KEY,
    user_id    INTEGER NOT NULL REFERENCES users,
    epoch      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sign_ins_by_user ON sign_ins (user_id, expires_at);
