-- Columns of fixed width come first, widest first, so that no row needs padding.
CREATE TABLE links (
    id          BIGSERIAL,
    -- No foreign key: every create would lock its owner's row.
    user_id     BIGINT,
    created_at  TIMESTAMPTZ NOT NULL,
    -- The link's version. Null until the first edit.
    updated_at  TIMESTAMPTZ,
    -- These two and max_visits repeat what options has, for lists to filter by.
    starts_at   TIMESTAMPTZ,
    expires_at  TIMESTAMPTZ,
    -- The takedown that blocked it.
    takedown_id BIGINT,
    max_visits  INTEGER,
    -- The first four bytes of the URL's SHA-256, indexed in place of the URL.
    url_hash    INTEGER NOT NULL,
    -- 0 active, 1 disabled, 2 blocked, 3 deleted.
    status      SMALLINT NOT NULL,
    -- The status that lifting the takedown gives back.
    old_status  SMALLINT,
    is_alias    BOOLEAN NOT NULL,
    shorten_url TEXT COLLATE "C" NOT NULL,
    -- Empty for the default domain.
    domain      TEXT COLLATE "C" NOT NULL,
    -- Empty once deleted.
    url         TEXT COLLATE "C" NOT NULL,
    -- As JSON, all else that a visit depends on, so that a lookup reads one null for a plain link.
    options     TEXT COLLATE "C",
    title       TEXT,
    tags        TEXT[],
    external_id TEXT COLLATE "C",
    -- An alias in lower case and without final punctuation, where that differs.
    loosest     TEXT COLLATE "C",
    -- The title, and whatever else is not ASCII, with its case folded.
    search_text TEXT COLLATE "C",
    PRIMARY KEY (shorten_url, domain)
) PARTITION BY HASH (shorten_url);

CREATE TABLE links_p0 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 0);
CREATE TABLE links_p1 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 1);
CREATE TABLE links_p2 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 2);
CREATE TABLE links_p3 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 3);
CREATE TABLE links_p4 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 4);
CREATE TABLE links_p5 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 5);
CREATE TABLE links_p6 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 6);
CREATE TABLE links_p7 PARTITION OF links FOR VALUES WITH (MODULUS 8, REMAINDER 7);

CREATE INDEX links_by_age ON links (created_at, id);
CREATE INDEX links_by_owner ON links (user_id, created_at, id);
-- As an INTEGER, the owner fits where there would be padding.
CREATE INDEX links_by_url ON links (url_hash, CAST(user_id AS INTEGER));

-- A plain link is in none of these.
CREATE INDEX links_by_domain ON links (domain, created_at, id) WHERE domain <> '';
CREATE INDEX links_by_external_id ON links (external_id, created_at, id) WHERE external_id IS NOT NULL;
CREATE INDEX links_by_loosest ON links (loosest) WHERE loosest IS NOT NULL;
CREATE INDEX links_by_status ON links (status, created_at, id) WHERE status = 1 OR status = 2;
CREATE INDEX links_by_takedown ON links (takedown_id, created_at, id) WHERE takedown_id IS NOT NULL;
CREATE INDEX links_with_options ON links (created_at, id) WHERE options IS NOT NULL;
CREATE INDEX links_by_version ON links (updated_at, id) WHERE updated_at IS NOT NULL;

-- An index of links.tags in list order. A GIN index has no order, so each page of a large tag
-- would sort all of its links.
CREATE TABLE link_tags (
    created_at  TIMESTAMPTZ NOT NULL,
    id          BIGINT NOT NULL,
    user_id     BIGINT,
    tag         TEXT COLLATE "C" NOT NULL,
    shorten_url TEXT COLLATE "C" NOT NULL,
    domain      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (tag, created_at, id)
);
CREATE INDEX link_tags_by_owner ON link_tags (user_id, tag, created_at, id);

CREATE FUNCTION index_link_tags() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        DELETE FROM link_tags WHERE tag = ANY (OLD.tags) AND created_at = OLD.created_at AND id = OLD.id;
    END IF;
    INSERT INTO link_tags (created_at, id, user_id, tag, shorten_url, domain)
    SELECT NEW.created_at, NEW.id, NEW.user_id, unnest(NEW.tags), NEW.shorten_url, NEW.domain;
    RETURN NULL;
END $$;

CREATE TRIGGER index_new_tags AFTER INSERT ON links FOR EACH ROW
WHEN (NEW.tags IS NOT NULL) EXECUTE FUNCTION index_link_tags();

CREATE TRIGGER index_changed_tags AFTER UPDATE ON links FOR EACH ROW
WHEN (OLD.tags IS NOT NULL OR NEW.tags IS NOT NULL) EXECUTE FUNCTION index_link_tags();

-- What was answered to an Idempotency-Key. It cannot be a column of links, where every unique
-- index must include the code.
CREATE TABLE receipts (
    -- 0 for anonymous callers.
    user_id     BIGINT NOT NULL,
    created_at  TIMESTAMPTZ NOT NULL,
    key         BYTEA NOT NULL,
    fingerprint BYTEA NOT NULL,
    outcomes    TEXT NOT NULL,
    links       TEXT NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE INDEX receipts_by_age ON receipts (created_at);
