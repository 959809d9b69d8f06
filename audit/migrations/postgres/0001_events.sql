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
-- One for each way to filter, so that a page costs the same however long the trace is.
CREATE INDEX events_by_session ON events (session, seq);
CREATE INDEX events_by_session_outcome ON events (session, outcome, seq);
CREATE INDEX events_by_agent ON events (agent, seq);
CREATE INDEX events_by_agent_outcome ON events (agent, outcome, seq);
CREATE INDEX events_by_outcome ON events (outcome, seq);
CREATE INDEX commands_by_session ON events (session, seq) WHERE kind = 'command';
