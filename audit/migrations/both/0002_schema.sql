-- Times are RFC 3339 in UTC with milliseconds, so that they sort as text. SQLite keeps bytes as they are under any
-- type's name, so they go by PostgreSQL's.

-- An event names its picture by digest, so the chain covers it and equal pictures are stored once.
CREATE TABLE pictures (
    sha256 TEXT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    jpeg BYTEA NOT NULL
);
CREATE INDEX pictures_by_last_use ON pictures (last_seq);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    session TEXT NOT NULL,
    -- The node that holds the request. Empty where there is only one gateway.
    node TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    decided_by TEXT,
    reason TEXT,
    prompt TEXT NOT NULL,
    outcome TEXT,
    screenshot BYTEA
);
CREATE INDEX approvals_by_state ON approvals (state, created_at);
CREATE INDEX approvals_by_time ON approvals (created_at);
CREATE INDEX unfinished_approvals ON approvals (node) WHERE state IN ('pending', 'approved') AND outcome IS NULL;

CREATE TABLE remembered_steps (
    agent TEXT NOT NULL,
    step TEXT NOT NULL,
    approval TEXT NOT NULL REFERENCES approvals (id),
    PRIMARY KEY (agent, step)
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Sign-in links and signed-in browsers. Each digest also covers the owner's token, so a new token voids them all.
CREATE TABLE console_passes (
    digest TEXT PRIMARY KEY,
    key_digest TEXT,
    expires_at TEXT NOT NULL
);
