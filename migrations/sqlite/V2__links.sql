-- The PostgreSQL migrations explain the columns. Here, tags are a JSON array, and every index ends
-- in the id without saying so.
CREATE TABLE links (
    id          INTEGER PRIMARY KEY,
    user_id     INTEGER,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER,
    url_hash    INTEGER NOT NULL,
    status      INTEGER NOT NULL,
    is_alias    INTEGER NOT NULL,
    shorten_url TEXT NOT NULL,
    domain      TEXT NOT NULL,
    url         TEXT NOT NULL,
    title       TEXT,
    tags        TEXT,
    external_id TEXT,
    loosest     TEXT,
    search_text TEXT,
    options     TEXT,
    starts_at   INTEGER,
    expires_at  INTEGER,
    max_visits  INTEGER,
    takedown_id INTEGER,
    old_status  INTEGER,
    UNIQUE (shorten_url, domain)
) STRICT;

CREATE INDEX links_by_age ON links (created_at);
CREATE INDEX links_by_owner ON links (user_id, created_at);
CREATE INDEX links_by_url ON links (url_hash, CAST(user_id AS INTEGER), external_id);

CREATE INDEX links_by_domain ON links (domain, created_at) WHERE domain <> '';
CREATE INDEX links_by_external_id ON links (external_id, created_at) WHERE external_id IS NOT NULL;
CREATE INDEX links_by_loosest ON links (loosest) WHERE loosest IS NOT NULL;
CREATE INDEX links_by_status ON links (status, created_at) WHERE status = 1 OR status = 2;
CREATE INDEX links_by_takedown ON links (takedown_id, created_at) WHERE takedown_id IS NOT NULL;
CREATE INDEX links_with_options ON links (created_at) WHERE options IS NOT NULL;

-- While this stands still, what a redirect node has in memory is still right.
CREATE TABLE link_edits (total INTEGER NOT NULL) STRICT;
INSERT INTO link_edits VALUES (0);
CREATE TRIGGER count_edits AFTER UPDATE ON links BEGIN UPDATE link_edits SET total = total + 1; END;
CREATE TRIGGER count_removals AFTER DELETE ON links BEGIN UPDATE link_edits SET total = total + 1; END;

CREATE TABLE link_tags (
    tag         TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    id          INTEGER NOT NULL,
    user_id     INTEGER,
    shorten_url TEXT NOT NULL,
    domain      TEXT NOT NULL,
    PRIMARY KEY (tag, created_at, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX link_tags_by_owner ON link_tags (user_id, tag, created_at, id);

CREATE TRIGGER index_new_tags AFTER INSERT ON links WHEN NEW.tags IS NOT NULL
BEGIN
    INSERT INTO link_tags (tag, created_at, id, user_id, shorten_url, domain)
    SELECT value, NEW.created_at, NEW.id, NEW.user_id, NEW.shorten_url, NEW.domain FROM json_each(NEW.tags);
END;

CREATE TRIGGER index_changed_tags AFTER UPDATE ON links WHEN OLD.tags IS NOT NULL OR NEW.tags IS NOT NULL
BEGIN
    DELETE FROM link_tags
    WHERE tag IN (SELECT value FROM json_each(OLD.tags)) AND created_at = OLD.created_at AND id = OLD.id;
    INSERT INTO link_tags (tag, created_at, id, user_id, shorten_url, domain)
    SELECT value, NEW.created_at, NEW.id, NEW.user_id, NEW.shorten_url, NEW.domain FROM json_each(NEW.tags);
END;

CREATE TABLE receipts (
    user_id     INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    key         BLOB NOT NULL,
    fingerprint BLOB NOT NULL,
    outcomes    TEXT NOT NULL,
    links       TEXT NOT NULL,
    PRIMARY KEY (user_id, key)
) STRICT;
CREATE INDEX receipts_by_age ON receipts (created_at);
