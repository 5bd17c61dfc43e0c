-- The PostgreSQL migrations explain the columns.
CREATE TABLE click_batches (
    sent_at   INTEGER NOT NULL,
    folded_at INTEGER,
    lane      INTEGER NOT NULL DEFAULT 0,
    id        BLOB NOT NULL PRIMARY KEY,
    clicks    BLOB
) STRICT;
CREATE INDEX click_batches_waiting ON click_batches (sent_at) WHERE folded_at IS NULL;
CREATE INDEX click_batches_by_lane ON click_batches (lane, sent_at) WHERE folded_at IS NULL;
CREATE INDEX click_batches_folded ON click_batches (folded_at) WHERE folded_at IS NOT NULL;

CREATE TABLE click_totals (
    link_id         INTEGER PRIMARY KEY,
    user_id         INTEGER,
    clicks          INTEGER NOT NULL,
    last_clicked_at INTEGER,
    counted_at      INTEGER,
    shorten_url     TEXT NOT NULL,
    domain          TEXT NOT NULL
) STRICT;
CREATE INDEX click_totals_by_clicks ON click_totals (clicks);
CREATE INDEX click_totals_by_count_time ON click_totals (counted_at) WHERE counted_at IS NOT NULL;
CREATE INDEX click_totals_by_owner_and_clicks ON click_totals (user_id, clicks);
CREATE INDEX click_totals_by_owner_and_count_time ON click_totals (user_id, counted_at) WHERE counted_at IS NOT NULL;

CREATE TRIGGER hand_over_clicks AFTER UPDATE ON links WHEN OLD.id = NEW.id AND OLD.user_id IS NOT NEW.user_id
BEGIN
    INSERT INTO click_totals (link_id, user_id, clicks, shorten_url, domain)
    VALUES (NEW.id, NEW.user_id, 0, NEW.shorten_url, NEW.domain)
    ON CONFLICT (link_id) DO UPDATE SET user_id = excluded.user_id;
END;

CREATE TABLE click_hours (
    day     INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    hour    INTEGER NOT NULL,
    clicks  BLOB NOT NULL,
    PRIMARY KEY (day, subject, hour)
) STRICT, WITHOUT ROWID;

CREATE TABLE visit_counts (
    link_id INTEGER PRIMARY KEY,
    visits  INTEGER NOT NULL
) STRICT;
