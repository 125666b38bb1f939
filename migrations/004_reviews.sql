-- +goose Up

CREATE TABLE reviews (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id    bigint NOT NULL REFERENCES repos,
    pr         integer NOT NULL DEFAULT 0,
    head_sha   text NOT NULL DEFAULT '',
    author     text NOT NULL DEFAULT '',
    post       boolean NOT NULL DEFAULT false,
    status     text NOT NULL DEFAULT 'queued' CHECK (status IN ('queued', 'running', 'done', 'failed')),
    -- The stage whose job may act next. A repeat of any other job does nothing.
    stage      text NOT NULL DEFAULT 'review' CHECK (stage IN ('review', 'post')),
    -- The options and the scrubbed diff. Emptied when the review ends.
    request    jsonb NOT NULL,
    result     jsonb,
    error      jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz
);
CREATE INDEX reviews_by_pull ON reviews (repo_id, pr, id);

-- A review points at its precedents and holds no copy, so a purged comment
-- also leaves every review that showed it.
CREATE TABLE review_precedents (
    review_id     bigint NOT NULL REFERENCES reviews ON DELETE CASCADE,
    position      integer NOT NULL,
    occurrence_id bigint NOT NULL REFERENCES occurrences ON DELETE CASCADE,
    match         jsonb NOT NULL,
    PRIMARY KEY (review_id, position)
);
CREATE INDEX review_precedents_by_occurrence ON review_precedents (occurrence_id);
