-- Times are RFC 3339 in UTC with milliseconds, so that they sort as text.

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    agent TEXT,
    session TEXT,
    approval TEXT,
    kind TEXT NOT NULL,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
-- One for each way to filter, so that a page costs the same however long the trace is. Each ends in seq by itself.
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_session_outcome ON events (session, outcome);
CREATE INDEX events_by_agent ON events (agent);
CREATE INDEX events_by_agent_outcome ON events (agent, outcome);
CREATE INDEX events_by_outcome ON events (outcome);
CREATE INDEX commands_by_session ON events (session) WHERE kind = 'command';

-- An event names its picture by digest, so the chain covers it and equal pictures are stored once.
CREATE TABLE pictures (
    sha256 TEXT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE INDEX pictures_by_last_use ON pictures (last_seq);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    session TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    decided_by TEXT,
    reason TEXT,
    prompt TEXT NOT NULL,
    outcome TEXT,
    screenshot BLOB
);
CREATE INDEX approvals_by_state ON approvals (state, created_at);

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
