-- One row for each approval in each chat channel.
CREATE TABLE chat_copies (
    -- The random id in this copy's buttons.
    handle TEXT PRIMARY KEY,
    approval TEXT NOT NULL REFERENCES approvals (id) ON DELETE CASCADE,
    channel TEXT NOT NULL,
    -- The service's id for the screenshot, where that is sent ahead of the message.
    upload TEXT,
    -- Where the message is, as JSON in the service's own terms.
    posted TEXT,
    -- What the message shows so far: unsent, asked, approved or closed.
    stage TEXT NOT NULL,
    UNIQUE (approval, channel)
);
CREATE INDEX open_chat_copies ON chat_copies (channel) WHERE stage <> 'closed';
