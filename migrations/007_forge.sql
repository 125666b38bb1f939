-- +goose Up

-- A webhook delivery. The row outlives its work, to know a repeat by.
CREATE TABLE deliveries (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id     bigint NOT NULL REFERENCES repos,
    key         text NOT NULL,
    -- Ids and scrubbed fields, never the payload. Both are NULL once it is handled.
    event       jsonb,
    author      text,
    received_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (key, repo_id)
);
CREATE INDEX deliveries_by_age ON deliveries (repo_id, received_at);

-- The head for which a review was last queued unasked. It outlives a purge of
-- that review, which a sweep would otherwise take for a missed delivery.
CREATE TABLE pull_heads (
    repo_id  bigint NOT NULL REFERENCES repos,
    pr       integer NOT NULL,
    head_sha text NOT NULL,
    PRIMARY KEY (repo_id, pr)
);

CREATE TABLE sweeps (
    repo_id      bigint PRIMARY KEY REFERENCES repos,
    -- What happened before this is history, which only a backfill may import.
    watched_from timestamptz NOT NULL,
    swept_to     timestamptz NOT NULL
);
