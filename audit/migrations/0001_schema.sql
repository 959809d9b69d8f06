-- Times are RFC 3339 in UTC with milliseconds, so that they sort as text.

CREATE TABLE events (
    seq BIGINT PRIMARY KEY,
    at TEXT NOT NULL,
    agent TEXT,
    session TEXT,
    approval TEXT,
    kind TEXT NOT NULL,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session, seq);
CREATE INDEX events_by_agent ON events (agent, seq);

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
