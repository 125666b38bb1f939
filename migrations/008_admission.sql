-- +goose Up

-- The files on which a configuration was admitted to bulk embedding. Once a
-- worker finds them changed, the row says so to every other, until `admit`.
CREATE TABLE admissions (
    configuration text PRIMARY KEY,
    manifest      text NOT NULL,
    evidence      text NOT NULL,
    -- Raised by each revalidation, so that what a worker saw before it withdraws nothing.
    round         bigint NOT NULL DEFAULT 1,
    -- Why the admission was withdrawn; empty while it holds.
    withdrawn     text NOT NULL DEFAULT '',
    changed_at    timestamptz NOT NULL DEFAULT now()
);
