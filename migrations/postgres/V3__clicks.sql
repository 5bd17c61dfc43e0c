-- What a redirect node counted in one second. The row outlives its clicks, so that a batch which is
-- sent again is recognised.
CREATE TABLE click_batches (
    sent_at   TIMESTAMPTZ NOT NULL,
    folded_at TIMESTAMPTZ,
    -- Batches in one lane are about the same links.
    lane      SMALLINT NOT NULL DEFAULT 0,
    id        BYTEA PRIMARY KEY,
    -- Packed. Null once folded into the tables below. The default compression is several times slower.
    clicks    BYTEA COMPRESSION lz4
);
CREATE INDEX click_batches_waiting ON click_batches (sent_at) WHERE folded_at IS NULL;
CREATE INDEX click_batches_by_lane ON click_batches (lane, sent_at) WHERE folded_at IS NULL;
CREATE INDEX click_batches_folded ON click_batches (folded_at) WHERE folded_at IS NOT NULL;

-- A row for each link that people have clicked. A counter on links would rewrite that wide row, and
-- its indexes, at every click.
CREATE TABLE click_totals (
    link_id         BIGINT PRIMARY KEY,
    user_id         BIGINT,
    clicks          BIGINT NOT NULL,
    last_clicked_at TIMESTAMPTZ,
    -- When a click was last folded in. Each fold has a later one than all before it. Null until the first.
    counted_at      TIMESTAMPTZ,
    -- The way back to the link, which has no index by id.
    shorten_url     TEXT COLLATE "C" NOT NULL,
    domain          TEXT COLLATE "C" NOT NULL
);
CREATE INDEX click_totals_by_clicks ON click_totals (clicks, link_id);
CREATE INDEX click_totals_by_count_time ON click_totals (counted_at, link_id) WHERE counted_at IS NOT NULL;
CREATE INDEX click_totals_by_owner_and_clicks ON click_totals (user_id, clicks, link_id);
CREATE INDEX click_totals_by_owner_and_count_time ON click_totals (user_id, counted_at, link_id) WHERE counted_at IS NOT NULL;

-- It makes a row with no clicks if there is none, since a batch that is on its way names the old owner.
CREATE FUNCTION hand_over_clicks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO click_totals (link_id, user_id, clicks, shorten_url, domain)
    VALUES (NEW.id, NEW.user_id, 0, NEW.shorten_url, NEW.domain)
    ON CONFLICT (link_id) DO UPDATE SET user_id = excluded.user_id;
    RETURN NULL;
END $$;

CREATE TRIGGER hand_over_clicks AFTER UPDATE ON links FOR EACH ROW
WHEN (OLD.id = NEW.id AND OLD.user_id IS DISTINCT FROM NEW.user_id) EXECUTE FUNCTION hand_over_clicks();

-- The day leads the key so that writes stay within one day's part of the index, and old days can be
-- dropped from its start.
CREATE TABLE click_hours (
    -- Days and hours since 1970, in UTC.
    day     INTEGER NOT NULL,
    hour    INTEGER NOT NULL,
    -- A link's id, an owner's id negated, or 0 for all links.
    subject BIGINT NOT NULL,
    -- Packed: four quarters of people and of bots, and the breakdowns.
    clicks  BYTEA NOT NULL,
    PRIMARY KEY (day, subject, hour)
);

-- The visits that a link has had while it had a limit. Unlike clicks, these are counted before the
-- visitor is answered.
CREATE TABLE visit_counts (
    link_id BIGINT PRIMARY KEY,
    visits  INTEGER NOT NULL
);
