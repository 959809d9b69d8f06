-- The gateways that share this database. A node whose row is gone has no say over anything.
CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    -- Raised every second. The others time it by their own clocks, so no two clocks need agree.
    beat BIGINT NOT NULL,
    -- JSON: digests of what must be the same on every node.
    fingerprints TEXT NOT NULL,
    -- JSON: its free seats, its certificate's digest, and the agents that it knows to be entrusted.
    status TEXT NOT NULL
);

-- The directory: what lives on one node, or may be used by only one at a time.
CREATE TABLE claims (
    -- A digest, since a name is an agent's own text and a DevTools address is a secret.
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    node TEXT NOT NULL,
    agent TEXT,
    session TEXT
);
CREATE INDEX claims_by_agent ON claims (agent, kind);
