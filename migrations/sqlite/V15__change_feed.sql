-- The PostgreSQL migration of the same name explains the columns. Here there is one writer at a time, so ids are
-- in the order of the commits.
CREATE TABLE link_changes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- It is rounded down to the second, since a change by hand may come from a SQLite before 3.42, which has no 'subsec'.
    logged_at   INTEGER NOT NULL DEFAULT (unixepoch() * 1000000),
    updated_at  INTEGER,
    shorten_url TEXT,
    domain      TEXT
) STRICT;
CREATE INDEX link_changes_by_age ON link_changes (logged_at);

CREATE TRIGGER log_edit AFTER UPDATE ON links BEGIN
    INSERT INTO link_changes (updated_at, shorten_url, domain) VALUES (NEW.updated_at, OLD.shorten_url, OLD.domain);
END;
CREATE TRIGGER log_removal AFTER DELETE ON links BEGIN
    INSERT INTO link_changes (shorten_url, domain) VALUES (OLD.shorten_url, OLD.domain);
END;

-- Without this table, the previous release reloads each link every second.
DROP TRIGGER count_edits;
DROP TRIGGER count_removals;
DROP TABLE link_edits;
