-- +goose Up

CREATE TABLE findings (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id     bigint NOT NULL REFERENCES repos,
    fingerprint text NOT NULL,
    path        text NOT NULL,
    category    text NOT NULL,
    quoted_code text NOT NULL,
    context     text NOT NULL,
    UNIQUE (repo_id, fingerprint)
);
CREATE INDEX findings_by_repo ON findings (repo_id, id);

-- Each time that a finding was raised.
CREATE TABLE occurrences (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id         bigint NOT NULL,
    finding_id      bigint NOT NULL REFERENCES findings ON DELETE CASCADE,
    source_id       text NOT NULL,
    pr              integer NOT NULL DEFAULT 0,
    line            integer NOT NULL DEFAULT 0,
    end_line        integer NOT NULL DEFAULT 0,
    severity        text NOT NULL DEFAULT '',
    title           text NOT NULL DEFAULT '',
    rationale       text NOT NULL,
    suggested_patch text NOT NULL DEFAULT '',
    author          text NOT NULL DEFAULT '',
    url             text NOT NULL DEFAULT '',
    outcome         text NOT NULL DEFAULT 'unknown' CHECK (outcome IN ('accepted', 'dismissed', 'unknown')),
    outcome_note    text NOT NULL DEFAULT '',
    created_at      timestamptz,
    imported_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (repo_id, source_id)
);
CREATE INDEX occurrences_by_finding ON occurrences (finding_id);
