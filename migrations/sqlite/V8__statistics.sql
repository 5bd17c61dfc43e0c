-- The PostgreSQL migrations explain the columns.
CREATE TABLE click_segments (
    id          INTEGER PRIMARY KEY,
    first_link  INTEGER NOT NULL,
    last_link   INTEGER NOT NULL,
    hour        INTEGER NOT NULL,
    row_count   INTEGER NOT NULL,
    level       INTEGER NOT NULL,
    is_moving   INTEGER NOT NULL DEFAULT 0,
    summary     BLOB,
    detail      BLOB NOT NULL
) STRICT;
CREATE INDEX click_segments_by_hour ON click_segments (hour, last_link, first_link);
CREATE INDEX click_segments_to_compact ON click_segments (hour, level, first_link) WHERE level < 2;
CREATE INDEX click_segments_moving ON click_segments (id) WHERE is_moving;

CREATE TABLE visitor_salts (
    day  INTEGER PRIMARY KEY,
    salt BLOB NOT NULL
) STRICT;

CREATE TABLE visitor_sketches (
    link_id INTEGER NOT NULL,
    day     INTEGER NOT NULL,
    sketch  BLOB NOT NULL,
    PRIMARY KEY (day, link_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE clickhouse_transfer (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    table_id     TEXT NOT NULL,
    changes      INTEGER NOT NULL,
    token        TEXT,
    started_at   INTEGER,
    leased_until INTEGER NOT NULL,
    paused_until INTEGER NOT NULL
) STRICT;

INSERT INTO click_totals (link_id, user_id, clicks, shorten_url, domain)
SELECT id, user_id, 0, shorten_url, domain FROM links
WHERE id IN (SELECT subject FROM click_hours h
             WHERE subject > 0 AND NOT EXISTS (SELECT 1 FROM click_totals WHERE link_id = h.subject))
ON CONFLICT (link_id) DO NOTHING;
