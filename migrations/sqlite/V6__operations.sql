-- The PostgreSQL migration of the same name explains the columns. Its tables `history` and `nodes`
-- are left out, because a single process needs neither.
CREATE TABLE server_settings (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE retention_clock (
    reading  INTEGER NOT NULL,
    moved_at INTEGER NOT NULL
) STRICT;
INSERT INTO retention_clock
SELECT max((SELECT created_at FROM users WHERE id = 1), coalesce((SELECT max(created_at) FROM links), 0),
           coalesce((SELECT max(counted_at) FROM click_totals WHERE counted_at IS NOT NULL), 0)), unixepoch() * 1000000;

-- `sweeps` is the table of jobs.
ALTER TABLE sweeps ADD COLUMN links INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sweeps ADD COLUMN attempts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sweeps ADD COLUMN last_error TEXT;
ALTER TABLE sweeps ADD COLUMN created_at INTEGER;
