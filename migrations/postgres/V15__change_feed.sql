-- While CREATE TRIGGER waits for its lock, every write waits behind it. So this migration gives up
-- early, and can then be run again.
SET LOCAL lock_timeout = '3s';

-- The change feed: a row for each edit or deletion of the last few minutes, by which redirect nodes know what to
-- drop from memory. It is logged, since recovery from a crash would otherwise empty it without the nodes noticing.
CREATE TABLE link_changes (
    -- Transactions commit in any order, so a reader asks for those that its last snapshot did not see.
    xid         XID8 NOT NULL DEFAULT pg_current_xact_id(),
    logged_at   TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
    -- The link's version is at least this from now on.
    updated_at  TIMESTAMPTZ,
    -- Both are null in a row that stands for all links.
    shorten_url TEXT COLLATE "C",
    domain      TEXT COLLATE "C"
);
CREATE INDEX link_changes_by_transaction ON link_changes (xid);
CREATE INDEX link_changes_by_age ON link_changes (logged_at);
-- Without this or a primary key, no row could be deleted while a publication has the table.
ALTER TABLE link_changes REPLICA IDENTITY FULL;

-- The service adds these rows itself, since Citus allows no trigger. This one is for nodes of the previous release,
-- and for changes that are made by hand.
CREATE FUNCTION log_link_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %I.link_changes (updated_at, shorten_url, domain) VALUES ($1, $2, $3)', TG_TABLE_SCHEMA)
    USING NEW.updated_at, OLD.shorten_url, OLD.domain;
    RETURN NULL;
END $$;
IF to_regclass('two_phase_commits') IS NULL THEN
    CREATE TRIGGER log_link_change AFTER UPDATE OR DELETE ON links FOR EACH ROW
        WHEN (current_setting('shortener.skip_triggers', true) IS DISTINCT FROM 'on')
        EXECUTE FUNCTION log_link_change();
END IF;
