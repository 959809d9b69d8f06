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
