-- The owner's logins have an empty holder; a profile's holder is its agent.
CREATE TABLE vault (
    holder TEXT NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    version TEXT NOT NULL,
    saved_at TEXT NOT NULL,
    expires_at TEXT,
    key_id TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (holder, name)
);

CREATE TABLE login_grants (
    login TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (login, agent)
);
