-- +goose Up

-- The ledger. A call is charged its upper bound before it is made, and the
-- charge is corrected afterwards, so a crash in between leaves it charged.
-- A purge leaves these rows: they hold no text, and the money was spent.
CREATE TABLE spend (
    day           date NOT NULL, -- in UTC, by the database's clock
    purpose       text NOT NULL CHECK (purpose IN ('bulk', 'recall', 'write', 'review')),
    repo_id       bigint NOT NULL,
    calls         bigint NOT NULL,
    input_tokens  bigint NOT NULL,
    output_tokens bigint NOT NULL,
    usd           numeric NOT NULL,
    -- The part of usd that is not settled yet, and when the last such call must end.
    held_usd      numeric NOT NULL,
    held_until    timestamptz NOT NULL,
    PRIMARY KEY (day, purpose, repo_id)
);

-- How to embed text in each space that has been written to. No key is stored.
CREATE TABLE spaces (
    key      text PRIMARY KEY,
    dim      integer NOT NULL,
    provider text NOT NULL,
    model    text NOT NULL,
    base_url text NOT NULL,
    ask_dim  boolean NOT NULL
);

-- The database's one dimension.
CREATE TABLE dimension (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    dim      integer NOT NULL
);

-- A repo's last re-embedding. Until it is finished the source serves recall.
CREATE TABLE space_moves (
    repo_id   bigint PRIMARY KEY REFERENCES repos,
    source    text NOT NULL,
    target    text NOT NULL,
    finished  boolean NOT NULL DEFAULT false,
    -- The lowest finding that got a vector in the source while the move was under way.
    late_from bigint
);

-- Findings that were posted or learned, and are owed their vectors.
CREATE TABLE embed_requests (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id     bigint NOT NULL REFERENCES repos,
    review_id   bigint REFERENCES reviews ON DELETE SET NULL,
    -- Those still to do, in order. Empty once the request is done.
    finding_ids bigint[] NOT NULL,
    written     integer NOT NULL DEFAULT 0,
    -- Why the last attempt failed.
    error       jsonb
);
CREATE INDEX embed_requests_by_review ON embed_requests (review_id);

-- Finds a finding whose vector a remote model need not be paid for again. It
-- holds no vector of its own, so it cannot keep one that was deleted.
CREATE TABLE code_digests (
    finding_id bigint PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    digest     bytea NOT NULL
);
CREATE INDEX code_digests_by_digest ON code_digests (digest);
