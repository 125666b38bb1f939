-- +goose Up

-- Rows of files and segments never change. A repo's index is the ones that its
-- catalog names, so an update is built beside it and published by one write.
CREATE TABLE code_indexes (
    repo_id  bigint PRIMARY KEY REFERENCES repos,
    build_id bigint NOT NULL,
    built_at timestamptz NOT NULL,
    catalog  bytea NOT NULL
);
ALTER TABLE code_indexes ALTER catalog SET STORAGE EXTERNAL;

-- An update under way. While one is open, no file or segment of its repo is
-- deleted, as it may count on any of them.
CREATE TABLE code_builds (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id    bigint NOT NULL REFERENCES repos,
    task_id    bigint,
    -- The files wanted, once all of them are in code_files.
    manifest   bytea,
    touched_at timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE code_builds ALTER manifest SET STORAGE EXTERNAL;

CREATE TABLE code_files (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id bigint NOT NULL REFERENCES repos,
    -- Of the path and the scrubbed content.
    digest  bytea NOT NULL,
    path    text NOT NULL,
    -- Scrubbed UTF-8. As uncompressed bytes, a range is read without the rest.
    content bytea NOT NULL,
    UNIQUE (repo_id, digest)
);
ALTER TABLE code_files ALTER content SET STORAGE EXTERNAL;

-- The inverted index of a batch of files, which its postings number from 0.
CREATE TABLE code_segments (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id  bigint NOT NULL REFERENCES repos,
    format   text NOT NULL,
    file_ids bigint[] NOT NULL,
    -- What was learned of each file, for the catalog.
    facts    bytea NOT NULL
);
CREATE INDEX code_segments_by_repo ON code_segments (repo_id);

-- A block holds the posting lists of a run of term hashes, up to last_term.
CREATE TABLE code_postings (
    segment_id bigint NOT NULL REFERENCES code_segments ON DELETE CASCADE,
    last_term  bigint NOT NULL,
    block      bytea NOT NULL,
    PRIMARY KEY (segment_id, last_term)
);
ALTER TABLE code_postings ALTER block SET STORAGE EXTERNAL;

CREATE TABLE code_outlines (
    segment_id   bigint NOT NULL REFERENCES code_segments ON DELETE CASCADE,
    file_id      bigint NOT NULL,
    -- The file's chunks and definitions.
    outline      bytea NOT NULL,
    refs         bytea NOT NULL,
    -- Of each chunk's text, in order.
    chunk_hashes bigint[] NOT NULL,
    PRIMARY KEY (segment_id, file_id)
);
ALTER TABLE code_outlines ALTER outline SET STORAGE EXTERNAL, ALTER refs SET STORAGE EXTERNAL;

-- The files whose every chunk has been offered to the embedder of a space.
CREATE TABLE code_embedded (
    file_id bigint PRIMARY KEY REFERENCES code_files ON DELETE CASCADE,
    space   text NOT NULL
);

CREATE TABLE code_vectors (
    repo_id   bigint NOT NULL,
    file_id   bigint NOT NULL REFERENCES code_files ON DELETE CASCADE,
    chunk     integer NOT NULL,
    hash      bigint NOT NULL,
    space     text NOT NULL,
    -- The signs of the embedding. A query scans these, and rescores the nearest.
    signs     varbit NOT NULL,
    embedding halfvec NOT NULL,
    PRIMARY KEY (file_id, chunk)
);
CREATE INDEX code_vectors_by_hash ON code_vectors (repo_id, hash);
