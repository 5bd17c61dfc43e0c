-- What the last write node started with, by the name of each flag. The commands take these as their defaults.
CREATE TABLE server_settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- One row: the time by which old statistics are deleted. It follows the nodes' clocks only at a bounded speed,
-- so that a clock which jumps ahead deletes nothing. It starts from the last time that was recorded.
CREATE TABLE retention_clock (
    reading  TIMESTAMPTZ NOT NULL,
    -- By the clock of the node that last moved it.
    moved_at TIMESTAMPTZ NOT NULL
);
INSERT INTO retention_clock
SELECT greatest((SELECT created_at FROM users WHERE id = 1), (SELECT max(created_at) FROM links),
                (SELECT max(counted_at) FROM click_totals WHERE counted_at IS NOT NULL)), now();

-- One row: the id that entries in Redis carry. Nodes work it out on the primary, and keep it here for the replicas.
CREATE TABLE history (id BIGINT PRIMARY KEY);
INSERT INTO history VALUES (0);

-- The nodes that are running, with the settings on which they must agree. Each rewrites its row every few
-- seconds, so nothing is lost if a crash empties the table.
CREATE UNLOGGED TABLE nodes (
    id       BIGINT PRIMARY KEY,
    seen_at  TIMESTAMPTZ NOT NULL,
    name     TEXT NOT NULL,
    -- A JSON object, by the name of each flag.
    settings TEXT NOT NULL
);

-- `sweeps` is the table of jobs. The release before works on the same rows, and leaves these columns alone.
ALTER TABLE sweeps
    -- How many links the job has changed so far.
    ADD COLUMN links      BIGINT NOT NULL DEFAULT 0,
    -- How often the current step has been begun, and why it last failed. A step that succeeds clears both.
    ADD COLUMN attempts   INTEGER NOT NULL DEFAULT 0,
    ADD COLUMN last_error TEXT,
    ADD COLUMN created_at TIMESTAMPTZ;
