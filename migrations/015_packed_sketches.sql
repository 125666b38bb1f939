-- +goose Up

-- Every recall reads all of a repo's sketches, and Postgres spent most of that
-- time encoding the arrays' elements one by one. These hold them ready to send:
-- the ids and then the sketches, each as an array in binary form. For these two
-- types that form depends on no setting, so the function is immutable.
CREATE FUNCTION pack_sketches(ids bigint[], sketches bytea[]) RETURNS bytea
LANGUAGE sql IMMUTABLE AS 'SELECT pg_catalog.array_send(ids) || pg_catalog.array_send(sketches)';

ALTER TABLE recall_blocks
    ADD packed_terms bytea GENERATED ALWAYS AS (pack_sketches(finding_ids, terms)) STORED,
    ADD packed_signs bytea GENERATED ALWAYS AS (pack_sketches(finding_ids, signs)) STORED,
    ALTER packed_terms SET STORAGE EXTERNAL,
    ALTER packed_signs SET STORAGE EXTERNAL;
