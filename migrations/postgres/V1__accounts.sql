CREATE TABLE users (
    id           BIGSERIAL PRIMARY KEY,
    name         TEXT COLLATE "C" NOT NULL,
    role         TEXT NOT NULL,
    is_suspended BOOLEAN NOT NULL DEFAULT false,
    created_at   TIMESTAMPTZ NOT NULL,
    -- The row stays for the sake of what names it, but the name is free again.
    deleted_at   TIMESTAMPTZ,
    -- An Argon2 hash. Null until an invitation is accepted.
    password     TEXT,
    -- A sign-in holds only in the epoch in which it began. So one that races with a reset is void too.
    epoch        BIGINT NOT NULL DEFAULT 0,
    -- The digest of the one link that sets the password.
    invitation   BYTEA UNIQUE,
    invited_till TIMESTAMPTZ
);
CREATE UNIQUE INDEX users_by_name ON users (lower(name)) WHERE deleted_at IS NULL;

-- Gets id 1, which SHORTENER_ADMIN_KEY acts as.
INSERT INTO users (name, role, created_at) VALUES ('admin', 'admin', now());

CREATE TABLE api_keys (
    id         BIGSERIAL PRIMARY KEY,
    user_id    BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name       TEXT NOT NULL,
    prefix     TEXT NOT NULL,
    digest     BYTEA NOT NULL UNIQUE,
    can_read   BOOLEAN NOT NULL,
    can_write  BOOLEAN NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    expires_at TIMESTAMPTZ,
    revoked_at TIMESTAMPTZ
);
CREATE INDEX api_keys_by_user ON api_keys (user_id, created_at, id);

CREATE TABLE sign_ins (
    digest     BYTEA PRIMARY KEY,
    user_id    BIGINT NOT NULL REFERENCES users,
    epoch      BIGINT NOT NULL,
    expires_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX sign_ins_by_user ON sign_ins (user_id, expires_at);
