-- While an ALTER waits for its lock, every lookup waits behind it. So it gives up early, and can be run again.
SET LOCAL lock_timeout = '3s';

-- The key that made this one, which takes it along when it is revoked.
ALTER TABLE api_keys ADD parent_id BIGINT;
CREATE INDEX api_keys_by_parent ON api_keys (parent_id) WHERE parent_id IS NOT NULL;

-- Who got a deleted user's links, and so gets those that are still on their way to that user.
ALTER TABLE users ADD heir_id BIGINT;

-- The receipts that hold a copy of each link, so that deleting the link can erase those.
CREATE TABLE receipt_links (
    link_id BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    key     BYTEA NOT NULL,
    PRIMARY KEY (user_id, key, link_id),
    FOREIGN KEY (user_id, key) REFERENCES receipts ON DELETE CASCADE
);
CREATE INDEX receipt_links_by_link ON receipt_links (link_id);

-- The web app's forms that have been sent, so that a reload or a double click does not act again.
CREATE TABLE form_submissions (
    created_at TIMESTAMPTZ NOT NULL,
    digest     BYTEA PRIMARY KEY,
    -- Encrypted with a key that only the browser can supply, as it may show a secret. Null while the form is being handled.
    reply      BYTEA
);
CREATE INDEX form_submissions_by_age ON form_submissions (created_at);

-- True once an admin has freed the link from a takedown, and otherwise null.
ALTER TABLE links ADD is_excepted BOOLEAN;
