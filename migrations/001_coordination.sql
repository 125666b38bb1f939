-- +goose Up

CREATE TABLE repos (
    id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name  text NOT NULL UNIQUE CHECK (name = lower(name)),
    -- Raised when the repo is purged. Work begun in an earlier epoch cannot write.
    epoch bigint NOT NULL DEFAULT 0
);

-- A lease is taken over by deleting its row, so each holder has a higher token.
CREATE TABLE leases (
    repo_id    bigint NOT NULL REFERENCES repos,
    name       text NOT NULL,
    token      bigint GENERATED ALWAYS AS IDENTITY,
    holder     text NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (repo_id, name)
);

-- One request for long work, with the cursor from which its next slice resumes.
CREATE TABLE tasks (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id    bigint NOT NULL REFERENCES repos,
    kind       text NOT NULL,
    params     jsonb NOT NULL,
    status     text NOT NULL DEFAULT 'queued'
               CHECK (status IN ('queued', 'running', 'paused', 'done', 'failed')),
    cursor     jsonb NOT NULL DEFAULT '{}',
    progress   jsonb NOT NULL DEFAULT '{}',
    error      jsonb,
    resume_at  timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX tasks_by_repo ON tasks (repo_id, kind, id);

-- River has no heartbeat. This one lets a dead worker's jobs be retried in
-- seconds, and tells a command whether it must run its own job.
CREATE TABLE workers (
    id        text PRIMARY KEY,
    queues    text[] NOT NULL,
    -- A command's own worker leaves when the command ends.
    transient boolean NOT NULL,
    seen_at   timestamptz NOT NULL
);

-- River's periodic jobs keep their timers in memory. These survive a restart.
CREATE TABLE schedules (
    repo_id     bigint NOT NULL REFERENCES repos,
    name        text NOT NULL,
    last_run_at timestamptz NOT NULL,
    PRIMARY KEY (repo_id, name)
);
