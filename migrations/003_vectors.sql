-- +goose Up

-- Repo names compare without case, also in SQL that an operator types. A server
-- built without ICU needs them typed as they are stored, in lower case.
-- +goose StatementBegin
DO $$
BEGIN
    CREATE COLLATION IF NOT EXISTS repo_name (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
EXCEPTION WHEN feature_not_supported OR invalid_parameter_value THEN
    CREATE COLLATION IF NOT EXISTS repo_name FROM "C";
END $$;
-- +goose StatementEnd

-- A finding can be recalled exactly when it has a row here.
--
-- The column has no fixed width and no index, so that two models can stand side
-- by side, at any dimension. Searches go through recall_blocks.
CREATE TABLE IF NOT EXISTS finding_embeddings (
    repo        text COLLATE repo_name NOT NULL,
    fingerprint text NOT NULL,
    model       text NOT NULL,
    finding_id  bigint NOT NULL REFERENCES findings ON DELETE CASCADE,
    embedding   halfvec NOT NULL,
    PRIMARY KEY (repo, fingerprint, model),
    UNIQUE (finding_id, model)
) WITH (toast_tuple_target = 8160); -- a vector stays in its row while it fits a page

-- The sketches of up to 256 findings with neighbouring ids, in parallel arrays.
-- Packed like this, a whole repo is read in a few hundred rows.
CREATE TABLE IF NOT EXISTS recall_blocks (
    repo        text COLLATE repo_name NOT NULL,
    model       text NOT NULL,
    block       bigint NOT NULL,
    finding_ids bigint[] NOT NULL,
    terms       bytea[] NOT NULL,
    signs       bytea[] NOT NULL,
    PRIMARY KEY (repo, model, block)
);
-- Hashes do not compress.
ALTER TABLE recall_blocks ALTER terms SET STORAGE EXTERNAL, ALTER signs SET STORAGE EXTERNAL;

CREATE OR REPLACE FUNCTION recall_block(finding_id bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS 'SELECT finding_id / 256';

-- A sketch goes with its vector, however that is deleted: by a purge, with its
-- finding, or by an operator's own SQL.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION forget_sketches() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    hit record;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        TRUNCATE recall_blocks;
        RETURN NULL;
    END IF;
    FOR hit IN
        SELECT repo, model, recall_block(finding_id) AS block, array_agg(finding_id) AS ids
        FROM gone GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    LOOP
        -- Locked first, so that the two statements below see the same block.
        PERFORM FROM recall_blocks WHERE (repo, model, block) = (hit.repo, hit.model, hit.block) FOR UPDATE;
        DELETE FROM recall_blocks
        WHERE (repo, model, block) = (hit.repo, hit.model, hit.block) AND finding_ids <@ hit.ids;
        UPDATE recall_blocks SET (finding_ids, terms, signs) = (
            SELECT array_agg(id), array_agg(term), array_agg(sign)
            FROM unnest(finding_ids, terms, signs) AS sketch (id, term, sign)
            WHERE id <> ALL (hit.ids))
        WHERE (repo, model, block) = (hit.repo, hit.model, hit.block);
    END LOOP;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE OR REPLACE TRIGGER forget_deleted AFTER DELETE ON finding_embeddings
REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION forget_sketches();
CREATE OR REPLACE TRIGGER forget_truncated AFTER TRUNCATE ON finding_embeddings
FOR EACH STATEMENT EXECUTE FUNCTION forget_sketches();
