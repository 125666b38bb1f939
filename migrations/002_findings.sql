-- +goose Up

CREATE TABLE findings (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id     bigint NOT NULL REFERENCES repos,
    fingerprint text NOT NULL,
    path        text NOT NULL,
    category    text NOT NULL,
    quoted_code text NOT NULL,
    context     text NOT NULL,
    UNIQUE (fingerprint, repo_id)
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
    outcome_source  text NOT NULL DEFAULT 'thread' CHECK (outcome_source IN ('thread', 'stated', 'corrected')),
    -- Raised by one of precedent's own reviews.
    own             boolean NOT NULL DEFAULT false,
    resolved        boolean NOT NULL DEFAULT false,
    outdated        boolean NOT NULL DEFAULT false,
    applied         boolean NOT NULL DEFAULT false,
    thumbs_up       integer NOT NULL DEFAULT 0,
    thumbs_down     integer NOT NULL DEFAULT 0,
    created_at      timestamptz,
    updated_at      timestamptz,
    imported_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (repo_id, source_id)
);
CREATE INDEX occurrences_by_finding ON occurrences (finding_id);
CREATE INDEX occurrences_by_pull ON occurrences (pr, repo_id) WHERE pr > 0;
CREATE INDEX occurrences_suggesting ON occurrences (pr, repo_id) WHERE pr > 0 AND suggested_patch <> '' AND NOT applied;

-- thread_id is an occurrence's source_id. It is no foreign key, as a reply can
-- arrive before the comment that it answers.
CREATE TABLE replies (
    repo_id    bigint NOT NULL,
    thread_id  text NOT NULL,
    source_id  text NOT NULL,
    author     text NOT NULL,
    body       text NOT NULL,
    created_at timestamptz,
    updated_at timestamptz,
    PRIMARY KEY (repo_id, thread_id, source_id)
);

-- What a purge took, and so what no later write may bring back.
CREATE TABLE bars (
    repo_id bigint NOT NULL REFERENCES repos,
    kind    text NOT NULL CHECK (kind IN ('repo', 'age', 'author', 'comment')),
    -- A hash of the author's login, or the comment's source id.
    key     text NOT NULL DEFAULT '',
    -- Only what was written before this is barred. NULL bars it whatever its date.
    before  timestamptz,
    made_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repo_id, kind, key)
);

-- One run of a backfill. It has no task while a command is still staging its file.
CREATE TABLE imports (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id    bigint NOT NULL REFERENCES repos,
    task_id    bigint,
    touched_at timestamptz NOT NULL DEFAULT now()
);

-- A file's scrubbed records, on their way from a command to a worker. Like
-- import_threads it is written in bulk, and so spared a foreign key.
CREATE TABLE import_records (
    import_id bigint NOT NULL,
    position  bigint NOT NULL,
    record    bytea NOT NULL,
    PRIMARY KEY (import_id, position)
);
ALTER TABLE import_records ALTER record SET STORAGE EXTERNAL;

-- What has become of each thread so far, so that it is counted once however
-- far apart its comments come.
CREATE TABLE import_threads (
    import_id bigint NOT NULL,
    thread_id text NOT NULL,
    result    text NOT NULL,
    opened    boolean NOT NULL,
    PRIMARY KEY (import_id, thread_id)
);

-- Where the next backfill from GitHub takes up.
CREATE TABLE import_marks (
    repo_id  bigint PRIMARY KEY REFERENCES repos,
    since    timestamptz NOT NULL,
    -- A digest of what decided which comments were skipped.
    settings text NOT NULL
);
