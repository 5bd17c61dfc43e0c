-- The PostgreSQL migration of the same name explains the columns. `receipts` is the table of
-- idempotency records.
ALTER TABLE api_keys ADD parent_id INTEGER;
CREATE INDEX api_keys_by_parent ON api_keys (parent_id) WHERE parent_id IS NOT NULL;

ALTER TABLE users ADD heir_id INTEGER;

CREATE TABLE receipt_links (
    link_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    key     BLOB NOT NULL,
    PRIMARY KEY (user_id, key, link_id),
    FOREIGN KEY (user_id, key) REFERENCES receipts ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX receipt_links_by_link ON receipt_links (link_id);

CREATE TABLE form_submissions (
    created_at INTEGER NOT NULL,
    digest     BLOB NOT NULL PRIMARY KEY,
    reply      BLOB
) STRICT;
CREATE INDEX form_submissions_by_age ON form_submissions (created_at);

ALTER TABLE links ADD is_excepted INTEGER;
