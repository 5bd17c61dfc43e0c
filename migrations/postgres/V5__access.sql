-- While an ALTER waits for its lock, every lookup waits behind it. So this migration gives up
-- early, and can then be run again.
SET LOCAL lock_timeout = '3s';

-- The key that this one was created with. Revoking that key also revokes this one.
ALTER TABLE api_keys ADD parent_id BIGINT;
CREATE INDEX api_keys_by_parent ON api_keys (parent_id) WHERE parent_id IS NOT NULL;

-- The user who was given a deleted user's links. Links that are still being handed over to the
-- deleted user go to this heir too.
ALTER TABLE users ADD heir_id BIGINT;

-- Which idempotency records (the table `receipts`) hold a copy of each link, so that deleting the
-- link can erase those copies.
CREATE TABLE receipt_links (
    link_id BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    key     BYTEA NOT NULL,
    PRIMARY KEY (user_id, key, link_id),
    FOREIGN KEY (user_id, key) REFERENCES receipts ON DELETE CASCADE
);
CREATE INDEX receipt_links_by_link ON receipt_links (link_id);

-- The web app's forms that have been submitted, so that a reload or a double click does not act
-- twice.
CREATE TABLE form_submissions (
    created_at TIMESTAMPTZ NOT NULL,
    digest     BYTEA PRIMARY KEY,
    -- The reply may show a secret, so it is encrypted with a key that only the browser can supply.
    -- Null while the form is being handled.
    reply      BYTEA
);
CREATE INDEX form_submissions_by_age ON form_submissions (created_at);

-- True once an admin has unblocked the link after a takedown, and otherwise null.
ALTER TABLE links ADD is_excepted BOOLEAN;
