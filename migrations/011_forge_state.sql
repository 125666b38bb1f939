-- +goose Up

-- The forge's own id of a repo, which outlasts a rename. It is empty until a
-- delivery or a sweep has shown it.
ALTER TABLE repos ADD forge_id text NOT NULL DEFAULT '';
CREATE INDEX repos_by_forge_id ON repos (forge_id);

-- A former name leads to its repo until another repo takes it, as on the forge.
CREATE TABLE former_names (
    name    text PRIMARY KEY,
    repo_id bigint NOT NULL REFERENCES repos
);

-- The branch that a pull request was last seen to target.
CREATE TABLE pull_bases (
    repo_id bigint NOT NULL REFERENCES repos,
    pr      integer NOT NULL,
    branch  text NOT NULL,
    PRIMARY KEY (repo_id, pr)
);

-- A pull request that was found closed unmerged, or not found. It has no final
-- diff, so no backfill asks about it again.
CREATE TABLE abandoned_pulls (
    repo_id bigint NOT NULL REFERENCES repos,
    pr      integer NOT NULL,
    PRIMARY KEY (repo_id, pr)
);
