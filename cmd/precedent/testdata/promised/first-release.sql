-- A database of precedent's first release, from pg_dump --inserts. Never edit or regenerate it.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE COLLATION public.repo_name (provider = icu, deterministic = false, locale = 'und-u-ks-level2');
CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
CREATE TYPE public.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION public.forget_sketches() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $$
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
CREATE FUNCTION public.recall_block(finding_id bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$SELECT finding_id / 256$$;
CREATE FUNCTION public.river_job_state_in_bitmask(bitmask bit, state public.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.admissions (
    configuration text NOT NULL,
    manifest text NOT NULL,
    evidence text NOT NULL,
    round bigint DEFAULT 1 NOT NULL,
    withdrawn text DEFAULT ''::text NOT NULL,
    changed_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.attempt_counts (
    stage text NOT NULL,
    result text NOT NULL,
    within double precision NOT NULL,
    count bigint NOT NULL,
    seconds double precision NOT NULL
);
CREATE TABLE public.bars (
    repo_id bigint NOT NULL,
    kind text NOT NULL,
    key text DEFAULT ''::text NOT NULL,
    before timestamp with time zone,
    made_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT bars_kind_check CHECK ((kind = ANY (ARRAY['repo'::text, 'age'::text, 'author'::text, 'comment'::text])))
);
CREATE TABLE public.code_builds (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    task_id bigint,
    manifest bytea,
    touched_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY public.code_builds ALTER COLUMN manifest SET STORAGE EXTERNAL;
ALTER TABLE public.code_builds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.code_builds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.code_digests (
    finding_id bigint NOT NULL,
    digest bytea NOT NULL
);
CREATE TABLE public.code_embedded (
    file_id bigint NOT NULL,
    space text NOT NULL
);
CREATE TABLE public.code_files (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    digest bytea NOT NULL,
    path text NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE ONLY public.code_files ALTER COLUMN content SET STORAGE EXTERNAL;
ALTER TABLE public.code_files ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.code_files_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.code_indexes (
    repo_id bigint NOT NULL,
    build_id bigint NOT NULL,
    built_at timestamp with time zone NOT NULL,
    catalog bytea NOT NULL
);
ALTER TABLE ONLY public.code_indexes ALTER COLUMN catalog SET STORAGE EXTERNAL;
CREATE TABLE public.code_outlines (
    segment_id bigint NOT NULL,
    file_id bigint NOT NULL,
    outline bytea NOT NULL,
    refs bytea NOT NULL,
    chunk_hashes bigint[] NOT NULL
);
ALTER TABLE ONLY public.code_outlines ALTER COLUMN outline SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.code_outlines ALTER COLUMN refs SET STORAGE EXTERNAL;
CREATE TABLE public.code_postings (
    segment_id bigint NOT NULL,
    last_term bigint NOT NULL,
    block bytea NOT NULL
);
ALTER TABLE ONLY public.code_postings ALTER COLUMN block SET STORAGE EXTERNAL;
CREATE TABLE public.code_segments (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    format text NOT NULL,
    file_ids bigint[] NOT NULL,
    facts bytea NOT NULL
);
ALTER TABLE public.code_segments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.code_segments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.code_vectors (
    repo_id bigint NOT NULL,
    file_id bigint NOT NULL,
    chunk integer NOT NULL,
    hash bigint NOT NULL,
    space text NOT NULL,
    signs bit varying NOT NULL,
    embedding public.halfvec NOT NULL
);
CREATE TABLE public.deliveries (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    key text NOT NULL,
    event jsonb,
    author text,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.deliveries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deliveries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.dimension (
    only_row boolean DEFAULT true NOT NULL,
    dim integer NOT NULL,
    CONSTRAINT dimension_only_row_check CHECK (only_row)
);
CREATE TABLE public.embed_requests (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    review_id bigint,
    finding_ids bigint[] NOT NULL,
    written integer DEFAULT 0 NOT NULL,
    error jsonb
);
ALTER TABLE public.embed_requests ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.embed_requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.finding_embeddings (
    repo text NOT NULL COLLATE public.repo_name,
    fingerprint text NOT NULL,
    model text NOT NULL,
    finding_id bigint NOT NULL,
    embedding public.halfvec NOT NULL
)
WITH (toast_tuple_target='8160');
CREATE TABLE public.findings (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    fingerprint text NOT NULL,
    path text NOT NULL,
    category text NOT NULL,
    quoted_code text NOT NULL,
    context text NOT NULL
);
ALTER TABLE public.findings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.findings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.import_marks (
    repo_id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    settings text NOT NULL
);
CREATE TABLE public.import_records (
    import_id bigint NOT NULL,
    "position" bigint NOT NULL,
    record bytea NOT NULL
);
ALTER TABLE ONLY public.import_records ALTER COLUMN record SET STORAGE EXTERNAL;
CREATE TABLE public.import_threads (
    import_id bigint NOT NULL,
    thread_id text NOT NULL,
    result text NOT NULL,
    opened boolean NOT NULL
);
CREATE TABLE public.imports (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    task_id bigint,
    touched_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.imports ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.imports_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.leases (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    token bigint NOT NULL,
    holder text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
ALTER TABLE public.leases ALTER COLUMN token ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.leases_token_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.occurrences (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    finding_id bigint NOT NULL,
    source_id text NOT NULL,
    pr integer DEFAULT 0 NOT NULL,
    line integer DEFAULT 0 NOT NULL,
    end_line integer DEFAULT 0 NOT NULL,
    severity text DEFAULT ''::text NOT NULL,
    title text DEFAULT ''::text NOT NULL,
    rationale text NOT NULL,
    suggested_patch text DEFAULT ''::text NOT NULL,
    author text DEFAULT ''::text NOT NULL,
    url text DEFAULT ''::text NOT NULL,
    outcome text DEFAULT 'unknown'::text NOT NULL,
    outcome_note text DEFAULT ''::text NOT NULL,
    outcome_source text DEFAULT 'thread'::text NOT NULL,
    own boolean DEFAULT false NOT NULL,
    resolved boolean DEFAULT false NOT NULL,
    outdated boolean DEFAULT false NOT NULL,
    applied boolean DEFAULT false NOT NULL,
    thumbs_up integer DEFAULT 0 NOT NULL,
    thumbs_down integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone,
    updated_at timestamp with time zone,
    imported_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT occurrences_outcome_check CHECK ((outcome = ANY (ARRAY['accepted'::text, 'dismissed'::text, 'unknown'::text]))),
    CONSTRAINT occurrences_outcome_source_check CHECK ((outcome_source = ANY (ARRAY['thread'::text, 'stated'::text, 'corrected'::text])))
);
ALTER TABLE public.occurrences ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.occurrences_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.precedent_migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.precedent_migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.precedent_migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pull_heads (
    repo_id bigint NOT NULL,
    pr integer NOT NULL,
    head_sha text NOT NULL
);
CREATE TABLE public.recall_blocks (
    repo text NOT NULL COLLATE public.repo_name,
    model text NOT NULL,
    block bigint NOT NULL,
    finding_ids bigint[] NOT NULL,
    terms bytea[] NOT NULL,
    signs bytea[] NOT NULL
);
ALTER TABLE ONLY public.recall_blocks ALTER COLUMN terms SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.recall_blocks ALTER COLUMN signs SET STORAGE EXTERNAL;
CREATE TABLE public.recall_counts (
    status text NOT NULL,
    count bigint NOT NULL
);
CREATE TABLE public.replies (
    repo_id bigint NOT NULL,
    thread_id text NOT NULL,
    source_id text NOT NULL,
    author text NOT NULL,
    body text NOT NULL,
    created_at timestamp with time zone,
    updated_at timestamp with time zone
);
CREATE TABLE public.repos (
    id bigint NOT NULL,
    name text NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    CONSTRAINT repos_name_check CHECK ((name = lower(name)))
);
ALTER TABLE public.repos ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.repos_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.review_precedents (
    review_id bigint NOT NULL,
    "position" integer NOT NULL,
    occurrence_id bigint NOT NULL,
    match jsonb NOT NULL
);
CREATE TABLE public.reviews (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    pr integer DEFAULT 0 NOT NULL,
    head_sha text DEFAULT ''::text NOT NULL,
    author text DEFAULT ''::text NOT NULL,
    post boolean DEFAULT false NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    stage text DEFAULT 'review'::text NOT NULL,
    request jsonb NOT NULL,
    result jsonb,
    error jsonb,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    ended_at timestamp with time zone,
    CONSTRAINT reviews_stage_check CHECK ((stage = ANY (ARRAY['review'::text, 'post'::text]))),
    CONSTRAINT reviews_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'done'::text, 'failed'::text])))
);
ALTER TABLE public.reviews ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.reviews_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.river_job (
    id bigint NOT NULL,
    state public.river_job_state DEFAULT 'available'::public.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE public.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_job_id_seq OWNED BY public.river_job.id;
CREATE UNLOGGED TABLE public.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE public.river_migration (
    line text NOT NULL,
    version bigint CONSTRAINT river_migration_version_not_null1 NOT NULL,
    created_at timestamp with time zone DEFAULT now() CONSTRAINT river_migration_created_at_not_null1 NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE public.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE public.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_notification_id_seq OWNED BY public.river_notification.id;
CREATE TABLE public.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.schedules (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    last_run_at timestamp with time zone NOT NULL
);
CREATE TABLE public.space_moves (
    repo_id bigint NOT NULL,
    source text NOT NULL,
    target text NOT NULL,
    finished boolean DEFAULT false NOT NULL,
    late_from bigint
);
CREATE TABLE public.spaces (
    key text NOT NULL,
    dim integer NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    base_url text NOT NULL,
    ask_dim boolean NOT NULL
);
CREATE TABLE public.spend (
    day date NOT NULL,
    purpose text NOT NULL,
    repo_id bigint NOT NULL,
    calls bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    usd numeric NOT NULL,
    held_usd numeric NOT NULL,
    held_until timestamp with time zone NOT NULL,
    CONSTRAINT spend_purpose_check CHECK ((purpose = ANY (ARRAY['bulk'::text, 'recall'::text, 'write'::text, 'review'::text])))
);
CREATE TABLE public.sweeps (
    repo_id bigint NOT NULL,
    watched_from timestamp with time zone NOT NULL,
    swept_to timestamp with time zone NOT NULL
);
CREATE TABLE public.tasks (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    kind text NOT NULL,
    params jsonb NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    cursor jsonb DEFAULT '{}'::jsonb NOT NULL,
    progress jsonb DEFAULT '{}'::jsonb NOT NULL,
    error jsonb,
    resume_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT tasks_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'paused'::text, 'done'::text, 'failed'::text])))
);
ALTER TABLE public.tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.workers (
    id text NOT NULL,
    queues text[] NOT NULL,
    transient boolean NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.river_job ALTER COLUMN id SET DEFAULT nextval('public.river_job_id_seq'::regclass);
ALTER TABLE ONLY public.river_notification ALTER COLUMN id SET DEFAULT nextval('public.river_notification_id_seq'::regclass);
INSERT INTO public.attempt_counts VALUES ('backfill', 'done', 0.25, 1, 0.067807507);
INSERT INTO public.attempt_counts VALUES ('index', 'done', 0.05, 1, 0.038890336);
INSERT INTO public.attempt_counts VALUES ('post', 'done', 0.05, 1, 0.031712632);
INSERT INTO public.attempt_counts VALUES ('embed_write', 'retried', 0.05, 1, 0.026478208);
INSERT INTO public.attempt_counts VALUES ('review', 'done', 0.05, 2, 0.09490622800000001);
INSERT INTO public.code_builds OVERRIDING SYSTEM VALUE VALUES (2, 1, 3, '\x0102766d092f7372762f73686f7000106535306361356166396161353232613000030b636865636b6f75742e676ff563243440ba684f5fd95a87418e38a6cf191bb87ace8d9c013500000000000b646973636f756e742e676fcb697656d4e3e393aad9f2202291fea14bc501952c9c4901032f000000000008746f74616c2e676f01f0e5930aea7a84fe1fb71b8060a44f8b0a969fd0402af0022c000000000001012e0fba9a1cb5a87996', '2026-12-25 10:56:28.28591+00');
INSERT INTO public.code_files OVERRIDING SYSTEM VALUE VALUES (1, 1, '\x5fd95a87418e38a6cf191bb87ace8d9c', 'checkout.go', '\x7061636b6167652073686f700a0a66756e6320436865636b6f7574282920696e74207b2072657475726e20546f74616c2829207d0a');
INSERT INTO public.code_files OVERRIDING SYSTEM VALUE VALUES (2, 1, '\xfe1fb71b8060a44f8b0a969fd0402af0', 'total.go', '\x7061636b6167652073686f700a0a66756e6320546f74616c282920696e74207b2072657475726e2031207d0a');
INSERT INTO public.code_files OVERRIDING SYSTEM VALUE VALUES (3, 1, '\xaad9f2202291fea14bc501952c9c4901', 'discount.go', '\x7061636b6167652073686f700a0a66756e6320446973636f756e74282920696e74207b2072657475726e2030207d0a');
INSERT INTO public.code_indexes VALUES (1, 1, '2026-12-25 10:56:27.027957+00', '\x0102766d092f7372762f73686f70001065353063613561663961613532326130010102020b636865636b6f75742e676ff563243440ba684f5fd95a87418e38a6cf191bb87ace8d9c0135000008070108746f74616c2e676f01f0e5930aea7a84fe1fb71b8060a44f8b0a969fd0402af0022c000108060101012e6fcf43f9d719fbcb');
INSERT INTO public.code_outlines VALUES (1, 1, '\x02010003350108436865636b6f7574001366756e6320436865636b6f7574282920696e7401010300', '\x010005546f74616c010007', '{4068440429900026916}');
INSERT INTO public.code_outlines VALUES (1, 2, '\x020100032c0105546f74616c001066756e6320546f74616c282920696e7401000300', '\x00', '{-8599739076512490402}');
INSERT INTO public.code_postings VALUES (1, 7021027491208692268, '\xba08385fc112a39504010001017e1b5cc9367550a00400000101d830b1e797866da2040100000122b4fa5cc1c336ad040000010108ff7c4d3ebb38ba04010001010fc70c92c18832c00400000101fae1fa8fadb62ec80400000102483d67c841ba42cc0800000102010001026023f8d7841bbbf00400000101ad342255bdad71f10400000001612d1da144a0a9f5080000010201000102a3b8bc0fe308c4f90800000102010001026c944abcf48fc0400800000102010001027986a02bca7f8656080000010201000102576443cb02524f5f0800000102010001022c02bfe34db36f610401000101');
INSERT INTO public.code_segments OVERRIDING SYSTEM VALUE VALUES (1, 1, '1+tree-sitter', '{1,2}', '\x080701080601');
INSERT INTO public.dimension VALUES (true, 512);
INSERT INTO public.embed_requests OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, '{9}', 0, '{"code": "provider.unavailable", "hint": "check that the server is up, and embedding.base_url", "message": "the embedding endpoint http://127.0.0.1:1/v1 cannot be reached", "retryable": true}');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', 'c807b2631fedbfe0e6aeee6f2aeaff82', 'local/v1/512', 1, '[0,0,0.008460999,0,0,0,0.04232788,0,0,0,-0.04232788,0,0,0,-0.008460999,0.04232788,0.03491211,0,0,0,0.06982422,0,0,0,-0.04232788,-0.1015625,0,0,-0.04232788,0,0,0,0.04232788,0.1015625,0,0,-0.04232788,0,0,0,0,0.04232788,0,0,0,0,-0.13537598,0,0,0,0,0,0,0,0,-0.04232788,0,0.04232788,0,0.22851562,0,0,0,0,0,0,0,0,0,-0.17028809,0,0,0,0,-0.04232788,0,0,0,-0.13537598,-0.04232788,0,0,0,0,-0.1015625,0.13537598,0,0.08465576,0.011634827,0,0,0,0.011634827,0,0,0,0,0,0,0,0,0,-0.1015625,0,0,0,0,0.025390625,0.04232788,0,0,0,-0.16821289,0.1015625,0,0,0,0,0,0,0,0,0,-0.008460999,0,0,0,0,0,0,0,0.04232788,0,0,0,0,0.04232788,-0.13537598,0,0,0.04232788,0,-0.008460999,-0.04232788,-0.06768799,0,-0.1015625,0,0,0.22851562,0.2253418,-0.05923462,0,0,0,0,0,0,-0.020629883,0,0,0,0,0,-0.011634827,0,0,0,0,0,0.04232788,-0.04232788,-0.04232788,-0.05819702,0,0,-0.04232788,0,0,0,0.025390625,0,0,0,0,0,0,0,0,0,0.04232788,0,0,0,0.04232788,-0.04232788,0,0,-0.04232788,-0.04232788,0,0,0.17138672,0,-0.17138672,0,0,0.014282227,0,0.025390625,-0.04232788,0,0,0,0,-0.04232788,0,0,0,0.04232788,0,0,-0.1015625,0,0,0,-0.04232788,0,0,0.13537598,0,0,0.04232788,0,0,0,0,0,0,0,0,0,0,-0.04232788,0,0,0,0.04232788,0,0,0,0,0,0,0,0,0,0,0.011634827,0,0,0,0,0,0,0,0,0,0,0,0,0,0.011634827,0,0.13537598,-0.025390625,0,-0.04232788,0,0,0,0,-0.1015625,0,0,-0.09307861,-0.18615723,0,0,0,0,0,0.1015625,0.13537598,-0.04232788,0,0,-0.1015625,-0.03491211,0,0,0,-0.1607666,0,0,-0.04232788,0.025390625,0,-0.17028809,0,-0.014282227,0.1015625,0,0,0.008460999,0,0,0,0,0.04232788,0,0,0,0,0,0,0,0,0.04232788,0,0,0,0,0,0,0,0,0,0,0,0.04232788,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.04232788,0,0.05923462,0,0,0.08465576,0,-0.04232788,-0.1015625,0.04232788,0,0,0,0,0.04232788,0,0,-0.04232788,0,0,0,0.04232788,0,0,0,0,0,0.1015625,0,0,0,-0.1015625,0,0,0,0,0,0,0,-0.22851562,0,0,0,-0.04232788,0,-0.04232788,-0.04232788,0.04232788,0,0,0,0,0.13537598,0,0.011634827,-0.04232788,0.04232788,-0.1015625,0,0,0.04232788,0,0,0,0,-0.04232788,0,0,0,0,0,0,0,0,-0.04232788,0,-0.13537598,0,0,0,0,0,-0.13537598,0,0,-0.020629883,0.04232788,0,0,0,0,0,0.011634827,0,0,0.04232788,-0.04232788,0,0,0,0,0,0,0,-0.13537598,0,0,0,-0.13537598,0,0,0,0,0,0,0.04232788,0,0.04232788,0,0.011634827,0,0,0.05078125,0.04232788,0,0.04232788,0,0,-0.13537598,0,0,0,0,0,-0.05819702,0,0,-0.04232788,0,0,-0.08465576,0,0,0,0,0,0,0,0.13537598]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', '9fac414d4982dd588e098e63e08a7ade', 'local/v1/512', 2, '[0,0,0.015174866,0,0,0,-0.16699219,-0.0758667,0,-0.1821289,0,0,0.0758667,0,-0.015174866,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.015174866,0,0,0,0,0,0,0,0,0,0,0,0,0,0.0758667,0.0758667,0,0,0,0,0,0,0,0,0,0,0,0,0.045532227,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.24279785,0,0,0.24279785,0,0,0,0,0,0,-0.0758667,0,0.015174866,0,0,0,0.015174866,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.015174866,0,0,0,0,0,0,-0.24279785,-0.015174866,0,0,0,0,0,0,0.0758667,0.0758667,0,0,0,0,0,0,-0.045532227,0,0,-0.0758667,-0.015174866,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.07684326,-0.025604248,0,-0.24279785,0,0,0,-0.015174866,0,0,0.1821289,0,0,0,-0.0758667,0,0,0,0,0,0,0,0,0,-0.1821289,0,0,0,0,0.045532227,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.020874023,0,0,0,0,0,0.045532227,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.015174866,0,0,0,0,0,0,0,0.0758667,0,0.0758667,0,0.015174866,0,0,0,0.1821289,-0.1821289,0,0,0,-0.0758667,0,0,0,0,-0.0758667,0,0,0,-0.1821289,0,0,0,0,0,0.10430908,0,0,0,0,0,0,0,0.0758667,0,0,-0.1821289,0,0.0758667,0,0,0,0.045532227,-0.045532227,0.24279785,0,0,0,0.045532227,-0.0758667,0,0,-0.24279785,-0.020874023,-0.0758667,0,0,-0.060699463,-0.0758667,0,0,0,0,0,0,0,0,0,0,0,0,0.0758667,0,0,0,-0.24279785,0,0,0,0,0,0,0,0,0,0,0,0.045532227,0,0,0,0,0,0,0,0,0,0.045532227,0,0,0,0,0,0,0,0,0,0,-0.0758667,-0.0758667,0,0,0,0,0,0,0,-0.1517334,0,0.0758667,0.045532227,0,0,0,0,0,0,0,-0.0758667,0,0,0,0,0,-0.0758667,0,0,0,0,0,0,0,0,0,0.015174866,0,0,0,0,0,-0.0758667,0,0,0.0758667,0,0,0,0,0.0758667,0,0,0,0,0,-0.0758667,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.0758667,0,0,0.0758667,0,0,0,0,0,0,0,-0.025604248,0,0,0,0,0,0,0.015174866,0,0,0,0,0,0,-0.15270996,0,0,0,0,0,0,0,0,0,-0.1821289,0,0,0,0,-0.0758667,0,0,0,0.0758667,0.015174866,0,0,0.015174866,0,0,0,0,-0.0758667,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.10430908,0,0,0,0,0]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', 'b45137ee527870d96a764211da4b1028', 'local/v1/512', 3, '[0,0,0.01399231,0,0,0,0,0,0,0,0,0.06994629,0,0,-0.01399231,0,0,0,-0.04196167,0,0,0,0,0,0,0,0,0,0.22387695,0,-0.06994629,0,0,0,0,0,0,0,0,0,-0.06994629,0,0.06994629,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.06994629,0,-0.06994629,0,0,0,0,0,0,0,0,0,-0.22387695,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.019241333,0,0,0,0.019241333,0,0,0,0.06994629,0,0,0,0,0,0,0,0,0,-0.096191406,0,-0.06994629,0,0,0,0,0,0.06994629,0,0,0,0,0,0,0,0.12597656,-0.01399231,0,0,0.06994629,0,0,0,0,0.06994629,0,0,0,0,0,-0.22387695,0,0,0,0,-0.01399231,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.019241333,0,0,0,0,0.22387695,-0.019241333,0,-0.16784668,0,0,0,0,-0.06994629,0,0,0,0,0,0,0,0,0,0,0.06994629,0,0,0,0.04196167,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.01399231,0,0,0,0,0,0,0,0,0,0,0,0,0,0.06994629,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.022735596,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.04196167,0,0,0,0,0,-0.06994629,0,0,0,0,0,0,0,0.30786133,0,0,0,0,0.06994629,-0.06994629,0,0,0,-0.04196167,0,0,0,0,0.04196167,0,0,0.04196167,0,0.05596924,0,0,0,-0.05596924,0,0,0,0.16784668,0,0,0,0,0,0,0,0,0.04196167,0,0,0,0,0,0,0,-0.06994629,0,0,0,0,0,0,0,0,0.04196167,-0.23083496,0,0,0,0,0,0,0,0,0.04196167,0,0,0,0,0,0,0,0,0,0,0.22387695,-0.06994629,0,0,0,0,-0.06994629,0,0,-0.06994629,0,0,0.04196167,0,0,-0.06994629,0,0,0,0,0,0,0,0,0,-0.16784668,0,0,0,0,0,0.06994629,0.06994629,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.06994629,0,0,0,0,-0.22387695,0,0.23083496,0.06994629,0,0,0,0,0,-0.06994629,0,0,0,0,0,0,0,0,0,0,0,-0.019241333,0.30786133,0,0,0,-0.16784668,0,0.019241333,0,0,0,-0.06994629,0,0,0,-0.06994629,0,0,0,0,0,0,0.06994629,0,0,-0.06994629,0,0,0,0,0,0,-0.096191406,0,0.019241333,0,0,0.01399231,0,0,0,0,-0.06994629,0,0,0,0,0,0,0,0,-0.23791504,0,0,0,-0.06994629,0,0,0.06994629,0,0,0,0,0.06994629]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', '5d284d543527f61eacb87bb0e87eb34e', 'local/v1/512', 4, '[0,0,0,-0.04623413,0,0,0,0,0,0,0,0,0,0,-0.110961914,0,0,-0.20336914,0,0,-0.14794922,0,0.0635376,0,0,0,0,0,0,0,0,0,0,0.14794922,0,-0.018493652,0.04623413,0,0,0,-0.04623413,0,0,-0.04623413,0,0,0,0,-0.110961914,0,0,0,0,0,0,0.04623413,0,0,-0.110961914,0,0,0,0,0,0,-0.04623413,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.14794922,0,0,0.009246826,0,0,0,0.020217896,0,0.04623413,0,0,0,0,0,0,0,0,0,0.14794922,0.09246826,0,0,0,0,0,0,0,0,0,-0.04623413,0,0,-0.04623413,0,-0.20336914,0,0,0,0,0,0,0,0,0,0,0,0,0,0.04623413,0,-0.064697266,0,0.14794922,0,-0.04623413,-0.04623413,0,0,0.110961914,0,0,0,0,0,0.14794922,-0.04623413,0,0.14794922,0,0,0,0,-0.020217896,-0.14794922,0,0,0,0,-0.009246826,0,0,0,0,-0.018493652,0,0,0,0,0,0,0.04623413,0,0.04623413,0.009246826,0,0.04623413,0,0,0,0,0,0,0,0,0,0,0,-0.04623413,0,0,0,0,0.04623413,0,0.14794922,0,0,0,0,-0.0635376,0,0.009246826,0,-0.15258789,0,0,0.14794922,0,0,0,0,0.14794922,0,0,0.04623413,0.04623413,0,0,0,0.04623413,0,0,0,0,0,0,0.14794922,0,0,0,-0.110961914,-0.009246826,0,0,0,0,0.110961914,0,0,0,0.064697266,0,0.14794922,0,0.04623413,0,0.15258789,0,-0.04623413,0,0,0,0.020217896,0,0,0,0,-0.14794922,0,0,0,0,0.04623413,0,0.04623413,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.084350586,0,-0.110961914,0.04623413,0,0,-0.110961914,0,0,0,0,0,0,0.110961914,0,0,0,0,0.14794922,0.12939453,0,0,0,0.110961914,-0.009246826,0,0,0,0,0,-0.04623413,0,0,0,0.04623413,0,-0.110961914,0,0,0,0,0,-0.04623413,0,0,0,-0.110961914,0.20336914,0,0,0,0,0,0.04623413,0,0,0.04623413,0,0.027740479,0,0,0,0,0,0,-0.04623413,0,0,0,0,0,0,0,0,0,0,0.04623413,0,0,0,0,0,0,0,0,-0.04623413,0,0.009246826,0,-0.04623413,0,0,0,0,0,0,-0.009246826,0,-0.04623413,0.04623413,0.04623413,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.10168457,0,-0.04623413,0,0,0,0.04623413,0,0,0,0,0,0,0,0,0,0,0,-0.110961914,-0.04623413,0,0,0,0,-0.110961914,0,0,0,0,0,0,0,0,0,0,0.046813965,0,0,0,0,0,0,0,0,0,0,-0.020217896,0,0,0,0,-0.04623413,-0.04623413,0.020217896,0,-0.0635376,0.20336914,-0.09246826,0,0,0,0,0,0,0,0,0,0,0,0,0.04623413,0.04623413,0,0,0,0,0,0,0.10168457,0,0.020217896,-0.04623413,-0.14794922,0,0,0,0,0,0,0,0.00057792664,0,0,0,0.15722656,0.110961914,0,0.04623413,0,0,0,0,0,-0.15722656,0,-0.110961914,0,0.04623413,0,0]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', '676e9686b1e16b85fec4626a19bb0881', 'local/v1/512', 5, '[0,0,0.00869751,0,0,0,0,0,0,0,0,0.04348755,0,0,-0.00869751,0,0,0,0.14343262,0,-0.04348755,0.0869751,0.04348755,0,0,0,0,0,0,-0.011955261,0,0.04348755,-0.16516113,0,0,0,0.13916016,0,0,0,0,0,0,-0.059783936,0,0,0,0,0,-0.0869751,0,0,0,0,0,0,0,0,0,0,0,-0.04348755,0,0,0,0,0,0,0,0.19128418,0,-0.04348755,0,0,0,0,0,0,-0.19128418,0,0,-0.04348755,0,0,0,0,0,0.13916016,0,0,0,0,0.014671326,0,0,0,0.13916016,0,0,0,0,0,0,-0.10430908,0,0,0,0,0.14343262,0,0,0,0,0,-0.13916016,0.04348755,0.04348755,0.04348755,0,0,0,-0.13916016,0,-0.00869751,0,0,0,0,0,0,0,0.103271484,0,0.19128418,0,0,-0.04348755,0,0,0,0,0.04348755,-0.00869751,0,0,0,0,0,0,0,0.02607727,0,0,0,-0.04348755,0,0,0,-0.021194458,0,0,0,0,0,0,0,0,0.04348755,0,0,0.04348755,-0.04348755,0,0,0.19128418,0,0,0,0.02607727,0,0.02607727,0,0,0,0,0,0,0,0,0.14343262,0,0,0.10430908,0.04348755,0,0,0,0,0,0.04348755,0,0.10430908,0,0.13916016,0,-0.04348755,0,0.011955261,0,0,0,0,0,0,0,-0.04348755,0,0,0,0,0,0,0,0,0.10430908,0,0,0,0,0,0,0,0,0,0,-0.13916016,0,0,0.04348755,0,0,0,0,0,-0.04348755,0,-0.011955261,0,0,0,0,0,0,0.06085205,0,-0.14343262,0,0,0.014671326,0,-0.10430908,0,-0.04348755,-0.04348755,0,0,0,-0.19128418,0,0,0,-0.10430908,0,0,0,0,0,0,0,0,0,0.04348755,0,0,-0.04348755,0,0,0,0,0,0,0,0,0,0,0,0,-0.04348755,0,-0.04348755,0,0.13916016,0,0,0,-0.04348755,-0.01739502,0,0,0,-0.011955261,-0.04348755,0,0,-0.27392578,-0.04348755,0,0,0,0,0,0.13916016,0,0,0,0,0,0,0,0,0,0.04348755,-0.10430908,0,0,0,0,0,0,0,0,0,0,0,0,0,0.04348755,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.02607727,0,0,0,0,0,0,0,0,-0.103271484,0,-0.14343262,0.00869751,0,-0.04348755,0,0,0,0.04348755,0,0,-0.00869751,-0.10430908,0,0,0,0,0,0,0,0,0,0,0.04348755,0,0,0,0,0,0,0,0.13916016,0,0,0,0,0,-0.10430908,0,-0.10430908,0,-0.13916016,0,0,0.06085205,0.10430908,0,-0.04348755,0,0,-0.13916016,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.04348755,0.23474121,0,0,-0.04348755,0,0,0,-0.021194458,-0.04348755,0,0,0,0,0,0.014671326,0,0,0,-0.04348755,0.10430908,0,0,0,0,0,0,0,-0.059783936,0,0,0,-0.04348755,0,0.04348755,-0.04348755,0,0,0,0,0.04348755,0.04348755,0.014671326,0,0,0.00869751,0,0,0,0,0,0,0,0,0,0,0,0,0,0.13916016,0,0,0,-0.0869751,0,-0.04348755,0.04348755,0,0,0,0.13916016,0]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', 'd9aecf464e8c104d13140cd41ad1b713', 'local/v1/512', 6, '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.011138916,0,-0.13366699,-0.17822266,0,0,0.066833496,0,0,0,0,0,0,0,0,0,-0.05569458,0,0,0,0,-0.015312195,0,0,0,0,0,0,0,0,0,0,0,0,-0.05569458,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.17822266,0,0,0,0,0,0,0,0,0,0,0,0,0.05569458,0,0,0.17822266,0,0,0,0,0,0.05569458,0.07098389,0,0.05569458,0,0,0,0,0,0.05569458,0,0,0,0,0,0,0.033416748,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.044555664,0.13366699,0,0,0,-0.05569458,0,0,0,0,0,0.23388672,0,-0.30078125,0,0,0,0,0,0,0,0,0,0,0,0,0,0.16711426,0,0,0,0,0,0,0,-0.015312195,0,-0.17822266,0,0.05569458,0,0,0,0,0,0,-0.015312195,0,0,0,-0.05569458,-0.05569458,0,0,0.05569458,0.05569458,-0.033416748,0.033416748,0,0,0,0,0,0,0,0,0,0,0,0,0.05569458,0,0,0,0,0,0,0,0,0,0,0,0,0,0.011138916,0,0,0,0,0,0,0,0,0.08911133,0,0,0,0.05569458,0,0,0,0,0.05569458,0,0,0,0,0,0,0,0,0,-0.13366699,-0.13366699,0,0,0,0,0,0.05569458,0,0,0,0,0,0,0,0.05569458,0,0,0.05569458,0,0,0,0,0.015312195,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.17822266,0,0,0,0,0,0,-0.05569458,0,-0.05569458,0,0,0,-0.13366699,0.05569458,0,0,0,0,0,0,-0.05569458,0,0,0,0,0,-0.033416748,0,0,0,0.033416748,0,-0.17822266,0,-0.011138916,0,0,0,0.011138916,-0.31176758,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.11138916,0,0,0,0,0,0,0,0,0,0,0.05569458,0.13366699,0.13366699,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.011138916,0.05569458,-0.05569458,-0.05569458,0,0,0,0,0,-0.011138916,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.033416748,0,0,0,0,0,0,0,0.13366699,0,0,0,-0.05569458,0.05569458,0,0,0,0,0,0,0,0,0,-0.13366699,0,0,0,0,0,0,0,0,0,0,0,0,0,0.033416748,0,0,0,0,0,0,0,0,0.17822266,-0.05569458,0,0,0,-0.015312195,0,0,0,0,-0.05569458,0,0.015312195,0,0,0.17822266,0,0.11138916,0,0,0,0,0,0,0,0,0.30078125,0,0,0,-0.05569458,0,0,0,0,0,0,0,-0.17822266,0.015312195,0,0,0.011138916,0,0,0.13366699,0,0,0,0,0,0,0,0.05569458,0,0,0,0,0,0,0,0,-0.13366699,0,0,0,0.05569458,0,0]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', 'f45686d3cca7212f62accb5a633224e8', 'local/v1/512', 7, '[0,0,0,0,0,0,-0.013679504,-0.049743652,0,0,0,0,0,0,-0.0099487305,0,0,0,0,-0.049743652,-0.06842041,-0.049743652,0,-0.049743652,0.15917969,0,0,0,0,-0.0099487305,-0.109436035,0,0,0,0,0.049743652,0,-0.013679504,0,0,0,0,0,0,0,0,0,0,0,0,0.013679504,0,-0.15917969,0,0,0,0,0,0,0,0,0,0,0,0,0.049743652,0,0,0.06842041,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.15917969,0.0099487305,0,0,0,0.016799927,0.1194458,0,0,0,0,0.049743652,0,0,0,0,0,0.1194458,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.02986145,0,0,-0.0099487305,0,0.1194458,0,0,0,-0.049743652,0,0.15917969,0,0,0,0,0,0,-0.0099487305,0,0,0,0,0,0,0.049743652,0,0,0,0,0,0,0,0,-0.049743652,0,0,0,-0.019897461,0,0,0.1194458,0,0,-0.0099487305,-0.083984375,0,0,0,-0.041046143,0,-0.02986145,0,0,0,0,0,0,0,0,0,-0.15917969,-0.018661499,0,0,0,-0.049743652,0,0,0,0,0,0,0.049743652,-0.049743652,0,0,0,-0.049743652,0.109436035,0,0,0,0.15917969,0.049743652,0,-0.02986145,0.013679504,0,0.1194458,0,0,0,0,0,0,0,0,-0.049743652,0,0,0.049743652,0,0,0.1194458,0,-0.049743652,-0.049743652,0,0,0.049743652,0,-0.049743652,0,0,0.15917969,0,0,0.049743652,0,0,0,0,0.049743652,0.049743652,-0.049743652,-0.0099487305,0,0,0,0,0,0,0,0,0,0,0,0.016799927,0,0,0,0,0,0,0,0,0.049743652,0,0,-0.15917969,-0.049743652,0,-0.099487305,0,0.049743652,0,0,0,0,0.049743652,0,0.06842041,0,0.099487305,0,0,-0.1194458,0,-0.1194458,0.26879883,0,0,0,0,0,0,0,0,0.0099487305,0,0.15917969,0,0,0,0,0,0,0,0,-0.013679504,0,0,0,0.0099487305,0,0.1194458,0,0,0,0,0.15917969,0.049743652,0,0,0,0,0,0,-0.049743652,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.1194458,-0.20153809,0,0,0,0,0,0,0.049743652,0,0,0,0,-0.06842041,0,0,0.15917969,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.049743652,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.013679504,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.049743652,0,-0.049743652,-0.1194458,0,0,0,0,0,0,0,0,0,0,0,-0.049743652,0,0,0,0,0,0.15917969,0.15917969,0,0.20153809,0,0,0,0,0,0,0,0,0,0.02986145,0,0,0,0,-0.049743652,0,0,0,-0.019897461,0.26879883,0,0,0,0,0,0.016799927,0,0,0,-0.049743652,0.049743652,0.20898438,0,0,-0.06842041,-0.049743652,0,0,0,0,0,0,0,0,-0.049743652,0,0,0,0.1194458,0,0,0.083984375,0.016799927,0,0,0.0099487305,0.1194458,-0.041046143,0,0,0,0,0,0,0,0,0,0,-0.049743652,0,0,0,0,-0.049743652,0,0,0,0,0,-0.049743652,-0.1194458,0]');
INSERT INTO public.finding_embeddings VALUES ('acme/shop', 'ea453707fd9fa802ff59bf6e4ccb7e1c', 'local/v1/512', 8, '[0,0,0,0,0,0,-0.016494751,0,0,0,0,0,0,0,-0.012001038,0,0,0,0,0,0,0,0.05999756,0,0,0,0,0,0.036010742,0,0,-0.05999756,0,0,0,0,0.05999756,-0.016494751,0,0,0,0,0,0.0960083,0.012001038,0,0.14404297,0,0,0,0.016494751,0,0.05999756,0,0,-0.05999756,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.05999756,0.05999756,0,0,0,0,0,0,0.016494751,0,0,0,0.016494751,0,0,0,0.05999756,0,-0.05999756,0,0,-0.05999756,0,0,0,-0.19799805,-0.1920166,0.036010742,0,0.05999756,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.012001038,0,0,0,0,0,0,0.16503906,0.08251953,-0.05999756,0,0,0,0,0,0,0,0,0,-0.05999756,0,0,0,0,-0.08251953,0,-0.04949951,0,0,0,-0.05999756,0,0,0,0,-0.020248413,0,0,0,0,0,-0.016494751,0,0,0,0,0,0,-0.036010742,0,0,-0.036010742,-0.14245605,0,0.05999756,0,0.20397949,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.20397949,0,0.05999756,0,0,0,-0.05999756,0,0,0,0,0.11999512,0,0,0,0,0,0,0,0.05999756,-0.05999756,0,0,0,0,0,0,0,0,0,0,0,-0.05999756,0,0,0.05999756,0.05999756,0,0,0,0,0,0,0,0,0,0,0,0,0.24291992,0,0,0,0,0.036010742,0,0,0,0,0,0,0,0,0,0.016494751,0,0,0.05999756,0,0,0,0,0,0,-0.1920166,0,0,0,0,0,-0.24291992,0,0,0,0,0,0,0,0,0,0,0,0.05999756,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.05999756,-0.036010742,0,0,0,0,0,0,-0.08251953,-0.05999756,0,0,0,0.012001038,0,0,0.05999756,0.05999756,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.05999756,0,0,-0.3239746,0.05999756,0,0,0,0,0,-0.05999756,-0.14404297,0.012001038,0,0,0,0,0,0,0,0,0,0,0,-0.26391602,0,0,0,0,0,0,0,0,0,0,0,0.1920166,0,0,0.05999756,-0.05999756,-0.05999756,0,0,0,0,0,0,0,0,-0.016494751,0,0,0,0,0,0,0,0,0.08251953,0.05999756,0,0,0,0,0.05999756,0,0,0,0,-0.05999756,0.05999756,0,0,0,0,-0.3239746,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.05999756,0,0,0.036010742,0,0,0,0,0.04949951,0,0,0,-0.020248413,0,0,0,0,0,0,0.016494751,0,0,0,0,0.14404297,0,0,0,0,0,0,0,0,0,0,0,0,0,-0.04949951,0,0,0,0,0,0,0,0.016494751,0,-0.05999756,0.012001038,0,0,0,0,0,0,0,0,0,0.1920166,0,0,0,0,0,0,0,0,0,-0.05999756,0,0,-0.05999756,0,0,0]');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (1, 1, 'c807b2631fedbfe0e6aeee6f2aeaff82', 'payments/gateway.go', 'general', '	resp, err := g.client.Do(req)
	if err != nil || resp.StatusCode != http.StatusOK {
		return nil, ErrGateway
	}
	defer resp.Body.Close()', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (2, 1, '9fac414d4982dd588e098e63e08a7ade', 'cart/total.go', 'general', '	for _, item := range c.Items {
		total += float64(item.Quantity) * item.Price
	}', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (3, 1, 'b45137ee527870d96a764211da4b1028', 'stock/sync.go', 'general', '	for _, sku := range skus {
		go s.refresh(context.Background(), sku)
	}', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (4, 1, '5d284d543527f61eacb87bb0e87eb34e', 'api/respond.go', 'general', '	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (5, 1, '676e9686b1e16b85fec4626a19bb0881', 'orders/expire.go', 'general', '	cutoff := time.Now().Add(-30 * 24 * time.Hour)
	if order.PlacedAt.Before(cutoff) {
		order.State = Expired
	}', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (6, 1, 'd9aecf464e8c104d13140cd41ad1b713', 'accounts/session.go', 'general', '	if r.Header.Get("X-Signature") != expectedSignature(body) {
		return ErrBadSignature
	}', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (7, 1, 'f45686d3cca7212f62accb5a633224e8', 'catalog/cache.go', 'general', 'func (c *Cache) Put(sku string, p Product) {
	c.products[sku] = p
	c.loadedAt[sku] = c.clock.Now()
}', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (8, 1, 'ea453707fd9fa802ff59bf6e4ccb7e1c', 'shipping/rates.go', 'general', '	sort.Slice(rates, func(i, j int) bool {
		return rates[i].Cents < rates[j].Cents
	})', '');
INSERT INTO public.findings OVERRIDING SYSTEM VALUE VALUES (9, 1, 'bf27d334ca1a8c02654ab2e1b04b8aa6', 'refunds/refunds.go', 'sql-injection', '	query := fmt.Sprintf("SELECT id, cents FROM refunds WHERE email = ''%s''", email)
	return s.db.QueryContext(ctx, query)', '	}
	defer answer.Body.Close()
	return readReceipt(answer.Body)
}
// ForCustomer lists a customer''s refunds.
func (s *Store) ForCustomer(ctx context.Context, email string) (*sql.Rows, error) {
	query := fmt.Sprintf("SELECT id, cents FROM refunds WHERE email = ''%s''", email)
	return s.db.QueryContext(ctx, query)
}');
INSERT INTO public.import_records VALUES (2, 1, '\x7b226c696e65223a312c227265706f223a2261636d652f73686f70222c227468726561645f6964223a2231363031222c22746872656164223a7b2266696c65223a22636172742f7461782e676f222c226c696e65223a322c22656e645f6c696e65223a322c227365766572697479223a22222c2263617465676f7279223a2267656e6572616c222c227469746c65223a22222c22726174696f6e616c65223a22526f756e642065616368206c696e653f222c2271756f7465645f636f6465223a2266756e6320746178286c696e6573205b5d4c696e652920696e743634207b5c6e5c7472657475726e2073756d43656e7473286c696e657329202a20726174655065726d696c6c65202f2031303030222c22636f6e74657874223a2266756e6320746178286c696e6573205b5d4c696e652920696e743634207b5c6e5c7472657475726e2073756d43656e7473286c696e657329202a20726174655065726d696c6c65202f2031303030222c227375676765737465645f7061746368223a22222c2266696e6765727072696e74223a226636373264353162363933343263383436666330383363376261386339346261222c22736f757263655f6964223a2231363031222c227072223a38352c2275726c223a22222c22617574686f72223a22636f6e7472696275746f72222c22637265617465645f6174223a22323032362d31302d30315431303a30303a30305a222c226f7574636f6d65223a22222c226f7574636f6d655f6e6f7465223a22222c227265736f6c766564223a66616c73652c226f75746461746564223a747275652c226170706c696564223a66616c73652c227468756d62735f7570223a302c227468756d62735f646f776e223a302c226f7574636f6d655f736f75726365223a22222c226f776e223a66616c73652c227265706c696573223a6e756c6c7d2c22726576697361626c65223a747275657d');
INSERT INTO public.import_records VALUES (2, 2, '\x7b226c696e65223a322c227265706f223a2261636d652f73686f70222c227468726561645f6964223a2231363031222c227265706c79223a7b22736f757263655f6964223a2231363032222c227468726561645f6964223a2231363031222c22617574686f72223a226d61696e7461696e6572222c22626f6479223a224e6f2c207468697320697320696e74656e74696f6e616c2e20576520726f756e64206f6e63652c2061742074686520656e642e222c22637265617465645f6174223a22323032362d31302d30315431313a30303a30305a227d2c22726576697361626c65223a747275657d');
INSERT INTO public.imports OVERRIDING SYSTEM VALUE VALUES (2, 1, 4, '2026-12-25 10:56:28.362592+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, '1101', 41, 58, 0, '', '', 'On any status but 200 this returns before the body is closed, so each declined card leaks a connection. Check err, defer the Close, then look at the status.', '', 'payments-owner', 'https://github.example/acme/shop/pull/41#discussion_r1101', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-02-10 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (2, 1, 2, '1187', 47, 23, 0, '', '', 'Money in a float64 drifts by a cent on large carts. Keep amounts as int64 cents.', '', 'maintainer', 'https://github.example/acme/shop/pull/47#discussion_r1187', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-03-02 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (3, 1, 3, '1240', 52, 71, 0, '', '', 'One goroutine per SKU is 40,000 at once for the full catalogue, and none stops on shutdown. Use an errgroup with a limit and the caller''s context.', '', 'maintainer', 'https://github.example/acme/shop/pull/52#discussion_r1240', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-03-19 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (4, 1, 4, '1302', 58, 14, 0, '', '', 'The error from Encode is dropped.', '', 'contributor', 'https://github.example/acme/shop/pull/58#discussion_r1302', 'dismissed', '', 'stated', false, false, false, false, 0, 0, '2026-04-07 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (5, 1, 5, '1377', 63, 36, 0, '', '', 'Take the time from the injected clock, or this cannot be tested without sleeping.', '', 'maintainer', 'https://github.example/acme/shop/pull/63#discussion_r1377', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-05-12 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (6, 1, 6, '1415', 69, 44, 0, '', '', 'Comparing signatures with != leaks timing. Use hmac.Equal.', '', 'security-owner', 'https://github.example/acme/shop/pull/69#discussion_r1415', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-06-03 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (7, 1, 7, '1490', 74, 29, 0, '', '', 'Handlers call Put concurrently and these maps have no lock.', '', 'contributor', 'https://github.example/acme/shop/pull/74#discussion_r1490', 'accepted', '', 'stated', false, false, false, false, 0, 0, '2026-07-21 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (8, 1, 8, '1533', 80, 90, 0, '', '', 'Two carriers with the same price will swap places between page loads. Break ties by carrier name?', '', 'contributor', 'https://github.example/acme/shop/pull/80#discussion_r1533', 'unknown', '', 'thread', false, false, false, false, 0, 0, '2026-09-15 10:00:00+00', NULL, '2026-12-25 10:56:26.811165+00');
INSERT INTO public.occurrences OVERRIDING SYSTEM VALUE VALUES (9, 1, 9, 'review-1-bf27d334ca1a8c02654ab2e1b04b8aa6', 0, 19, 20, 'high', 'sample-linter: sql-injection', 'A caller''s value is formatted into SQL. Pass it as a query parameter.', '', 'precedent', '', 'unknown', '', 'thread', true, false, false, false, 0, 0, '2026-12-25 10:56:27.576807+00', NULL, '2026-12-25 10:56:27.573051+00');
INSERT INTO public.precedent_migrations VALUES (1, 0, true, '2026-12-25 10:56:26.545639');
INSERT INTO public.precedent_migrations VALUES (2, 1, true, '2026-12-25 10:56:26.552752');
INSERT INTO public.precedent_migrations VALUES (3, 2, true, '2026-12-25 10:56:26.573447');
INSERT INTO public.precedent_migrations VALUES (4, 3, true, '2026-12-25 10:56:26.604987');
INSERT INTO public.precedent_migrations VALUES (5, 4, true, '2026-12-25 10:56:26.623608');
INSERT INTO public.precedent_migrations VALUES (6, 5, true, '2026-12-25 10:56:26.634546');
INSERT INTO public.precedent_migrations VALUES (7, 6, true, '2026-12-25 10:56:26.653577');
INSERT INTO public.precedent_migrations VALUES (8, 7, true, '2026-12-25 10:56:26.676713');
INSERT INTO public.precedent_migrations VALUES (9, 8, true, '2026-12-25 10:56:26.688568');
INSERT INTO public.precedent_migrations VALUES (10, 9, true, '2026-12-25 10:56:26.69567');
INSERT INTO public.recall_blocks VALUES ('acme/shop', 'local/v1/512', 0, '{1,2,3,4,5,6,7,8}', '{"\\x0c0316057ab16f033611f4057a47e406f83f56080242250bee99030f661e361160fa01148292f315a437b618b6a7b4191299a91afe846b1f0635a0257ae1b125aa4c9727da24db2942d3d12fb656e230b44a72317aa20e3c2a9e653e06b1a73fa2846042d27ac5424276c544b152f958683df959c9f44c5d7cc7b55db8dcd96fc0491a7cc353938843001f8ec7130b9028d18abe4b6477c340b241c6512fa0c8a32d9ccbac48bbd1b8246dfc","\\x040012056e143a0532a249080242250b2eecf80c926c170d82db0d108cc96d100ef8ff144c0f721d0e8c5b1ebee97920be78b124424c3029aec8df3386cdef3526a77a3ea6976e46c2c0825252a29656ce370a58a826a5665ba27f78bfc0c88ef8895a9bf73569bea32d9ccb6fdc85fb","\\x04001205cec8d6007e64e80076d34d05ea56bd0692e8bd074a4d53090242250b4bb7360b7e18a30b76a95b0f0a76f80f7a0251163e4b741b0ae3fe1c6435b12697f17a2736fde42a5a91f530fab25f3242729d332491843672304a444fddf58e2b3979b354e466b4b46d55bea32d9ccb","\\x0c02170554396902bac7970cee603b0dfe67bd0df5283711920d4c11ee7ab919f7d9e1192af0a51f381b1e20145d11244afa43264a7f5b28521fe629c21a262bb44a72313a866b35023aa237a6f7f83872629d3bcaca0e3e3e0ef63efaa99646eca03c47fef3034bce04c34f84bc065072834b537ef39d590c4f555bb65a005f36e6326918195b6c14dfd37fbf9737841f05ca85e053e5bd40b241c6a32d9ccb31c4b5d8af7823ed18bc44f9","\\x0b0117056ab7620432a88f045a566c0580734906520b7f067c7ec4094fb7000cbb60450dd6a3f30e7a9671109e494b124ab2cc12aa07cb141a21e216cae6591b92c1d31b762cbc1fa63bd71f26494f20641dc628ba993a2e38681c324a8a5c3836fd734b7615a54e95db5d5a64e1585c4af9ba5f968464612afcf5741c4c247db848627f6e0ce680dc15e794bca5c4a0f315d6af57b010b5a32d9ccb9804f6d0507295ed","\\x0702120506c10001543969025ec70a075a64f608121810094ed2a60bb2badb103a02e112de8a96140811541d4afa4326783782262acec72d2ef8ba2eb44a7231ca4eb237f217f4378ae1fa3b2ed8704416fce34400d4d448a23a5c535678bb7b07cdb0954b07c4a4830999aecd0660ba7422b3c5a32d9ccbac48bbd1e163d3d87fea3fed","\\x09011505deb64e0236e163029eeeaf05f6f73906a9957c0daae04a1012709a12b2428715c268a7166e827e1c521a5a20d6f74125aa098d2def32a23056c1e13138681c32a2d942323eb236377a490d3982509344eec3e7470f854849825b564bf333364e2ae9e95adaaf8765709d698ba4d65995bca5c4a0f05838a154e466b45c750bc6a32d9ccb27ba79d18806a7d2c8619ee5","\\x04001405662bf702eebf4106a6d05e0b935f210e0a796e0eba963d1150984913fcfd2d140eeaeb15aed2801602a01e1c329d6c20f250b9220e2b9a23cabed72336e6732f4a6cae2f7ec75a34b6911a3d9af2274116aa32467e0fc05146e1565e273fd587efc5ecc5408daecac8ea37cba32d9ccb73a70dfa"}', '{"\\x174fb8a86bfe9091fc2d6d6132105d69f14ca54792b3fb7dc4b53417c9fe2704d8883ef341d7a0efe5370c5512b418f464a4e127cc04dc29e373e40d960b470124dd13e2af7aa7c4e69a56eacaf396f035a5a18fa7d248321d626945348607303e428662a597e2eb54274fd74d1f26bf4d26f26b02d2a03499ba499acca4474c4f374b44","\\x22cbf497b767918adb03534efb5ffff6e056c36b4706a097d5d739c8b5f8fefcc6fb1c42f8c55f29d34a1c59cf74ebcc5a3b5e526302cb510e36d35fce387f0da82499e79423041b547055c7373f122bff99a890173c37a2db50bf804f82048921c6536741742fbac7c2b4576271efd9b03745842f78e7f913294bc9c2b04d60ce484c44","\\x16d734cc21c9df92a938163a1a4e270b30c348edfcfab3e4cc2beb92f930b3fec8839bbad00eed60264767749df05223db981c9bf94d8ec6efb416e43b71f176546455e623572dda9a5463154998fa65761db409e33aa1f02fa0afa83cc7773be894158761fbd1f39ce91bd5083430bf29b09da9fbc8c14f156bd85c08042e0c01204e44","\\x6feac561e09cc8ed3ceb14ea31b0e67a928ad33aed5e1bef34e2b6ead8b0276f8f989d3365373af989e85d718b96e1fc8daa01b1b3353a79cea197d58ecfc05db84915a60e83c2073b9d8cb24a2d3c13a1e7e48e3a8dd3071b608cb75aa5396da3c6b46a7edf83b071c76e92bfefb73f57e4c822fff383f1538dc13414de37f10f244d44","\\x1e49e570dcc0a1bbd67577022654bc04aa9ad71db32deecd4857726a0cf7dfaed7c324516a19f3b4caa9bda3d14da844ff2181d99320f130caa1c2bb48cb64b5ea4f3051ddb0c33b176f5d50f17e5ca011913f8eb84930e3c1949a7ff4678801a99069b6b4e57818e60fb294b2fdd3d03f7c389c402b1e80306f6668865ceda34f5d4e44","\\xbe6a7e2261c86a79f525fca1125ce5f8b2ce726b2d4a2bef9740feabccc535ea18b3bd99f3f62f695a93881ea0070f5e8b2daad32101aa5be7254567f0964f11b48c379386d28ed42cdddcb38ebc364995e11d59331207166ecf7c234ee2971222c6e722243f190b99c929d9ef4f8f9b23aca8ab404991f21780893d30767ed82fd14b44","\\x305b68f579b0343bae2af910ab5f2f2762b6a49f7df493faf954af2ef030d2e3cc62a5bb60cc45d3e6c5b3650cf1d0ee8cd38673320945001eea52606df1baee8781f98bebe7b1de9b62cc33bc024a84748b9561d3f2e532e857cc11960e4ba42ad7ee42af16df8f46654bf5022f4cfd8b74150de607d69ab62aa05e7814e90e401b4b44","\\x0aafa7681356a7395f46d571404ddba2365cd81547839896e075ea2e3753adf92d6ee14b3af5fde8c04bbbdaef2bc5109b9504b4ed6e98234bb0922f16dd0bec7ee521a70205f03874653747e9fc8f5f0bded250dea83ddf5f0276dd375331e3242fbba8947ff8fe5038c66ac18cf8ca8b946d926db0471abfc4219bba5b8d54f6734844"}');
INSERT INTO public.recall_counts VALUES ('injected', 2);
INSERT INTO public.repos OVERRIDING SYSTEM VALUE VALUES (1, 'acme/shop', 0);
INSERT INTO public.review_precedents VALUES (1, 0, 1, '{"score": 1.3689, "reason": "same code with other names", "matched": [{"code": "\tanswer, err := p.client.Do(call)\n\tif err != nil || answer.StatusCode != http.StatusOK {\n\t\treturn nil, ErrRefund\n\t}\n\tdefer answer.Body.Close()", "file": "refunds/refunds.go", "line": 9, "end_line": 13}], "confidence": 0.99, "times_raised": 1}');
INSERT INTO public.review_precedents VALUES (2, 0, 1, '{"score": 1.3689, "reason": "same code with other names", "matched": [{"code": "\tanswer, err := p.client.Do(call)\n\tif err != nil || answer.StatusCode != http.StatusOK {\n\t\treturn nil, ErrRefund\n\t}\n\tdefer answer.Body.Close()", "file": "refunds/refunds.go", "line": 9, "end_line": 13}], "confidence": 0.99, "times_raised": 1}');
INSERT INTO public.reviews OVERRIDING SYSTEM VALUE VALUES (2, 1, 0, '', '', false, 'running', 'post', '{"lint": [{"file": "refunds/refunds.go", "line": 19, "title": "sample-linter: sql-injection", "context": "", "category": "sql-injection", "end_line": 20, "severity": "high", "rationale": "A caller''s value is formatted into SQL. Pass it as a query parameter.", "fingerprint": "", "quoted_code": "", "suggested_patch": ""}], "files": [{"path": "refunds/refunds.go", "hunks": [{"lines": [{"op": "+", "new": 1, "text": "package refunds"}, {"op": "+", "new": 2, "text": ""}, {"op": "+", "new": 3, "text": "// Send asks the processor to refund an order."}, {"op": "+", "new": 4, "text": "func (p *Processor) Send(ctx context.Context, orderID string) (*Receipt, error) {"}, {"op": "+", "new": 5, "text": "\tcall, err := http.NewRequestWithContext(ctx, http.MethodPost, p.endpoint(orderID), nil)"}, {"op": "+", "new": 6, "text": "\tif err != nil {"}, {"op": "+", "new": 7, "text": "\t\treturn nil, err"}, {"op": "+", "new": 8, "text": "\t}"}, {"op": "+", "new": 9, "text": "\tanswer, err := p.client.Do(call)"}, {"op": "+", "new": 10, "text": "\tif err != nil || answer.StatusCode != http.StatusOK {"}, {"op": "+", "new": 11, "text": "\t\treturn nil, ErrRefund"}, {"op": "+", "new": 12, "text": "\t}"}, {"op": "+", "new": 13, "text": "\tdefer answer.Body.Close()"}, {"op": "+", "new": 14, "text": "\treturn readReceipt(answer.Body)"}, {"op": "+", "new": 15, "text": "}"}, {"op": "+", "new": 16, "text": ""}, {"op": "+", "new": 17, "text": "// ForCustomer lists a customer''s refunds."}, {"op": "+", "new": 18, "text": "func (s *Store) ForCustomer(ctx context.Context, email string) (*sql.Rows, error) {"}, {"op": "+", "new": 19, "text": "\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)"}, {"op": "+", "new": 20, "text": "\treturn s.db.QueryContext(ctx, query)"}, {"op": "+", "new": 21, "text": "}"}], "new_start": 1}]}], "linted": true, "remember": true}', '{"files": [{"path": "refunds/refunds.go", "reason": "by the linter alone: no model ran", "status": "reviewed"}], "fixed": null, "stats": {"model": "", "linter": true, "posted": 0, "dropped": 0, "duplicates": 0, "model_calls": 0, "input_tokens": 0, "output_tokens": 0, "semantic_write": "", "semantic_recall": "injected"}, "summary": "", "findings": [{"file": "refunds/refunds.go", "line": 19, "title": "sample-linter: sql-injection", "context": "\t}\n\tdefer answer.Body.Close()\n\treturn readReceipt(answer.Body)\n}\n\n// ForCustomer lists a customer''s refunds.\nfunc (s *Store) ForCustomer(ctx context.Context, email string) (*sql.Rows, error) {\n\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)\n\treturn s.db.QueryContext(ctx, query)\n}", "category": "sql-injection", "end_line": 20, "severity": "high", "rationale": "A caller''s value is formatted into SQL. Pass it as a query parameter.", "fingerprint": "bf27d334ca1a8c02654ab2e1b04b8aa6", "quoted_code": "\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)\n\treturn s.db.QueryContext(ctx, query)", "suggested_patch": ""}]}', NULL, '2026-12-25 10:56:27.780801+00', NULL);
INSERT INTO public.reviews OVERRIDING SYSTEM VALUE VALUES (3, 1, 0, '', '', false, 'queued', 'review', '{"lint": [{"file": "refunds/refunds.go", "line": 19, "title": "sample-linter: sql-injection", "context": "", "category": "sql-injection", "end_line": 20, "severity": "high", "rationale": "A caller''s value is formatted into SQL. Pass it as a query parameter.", "fingerprint": "", "quoted_code": "", "suggested_patch": ""}], "files": [{"path": "refunds/refunds.go", "hunks": [{"lines": [{"op": "+", "new": 1, "text": "package refunds"}, {"op": "+", "new": 2, "text": ""}, {"op": "+", "new": 3, "text": "// Send asks the processor to refund an order."}, {"op": "+", "new": 4, "text": "func (p *Processor) Send(ctx context.Context, orderID string) (*Receipt, error) {"}, {"op": "+", "new": 5, "text": "\tcall, err := http.NewRequestWithContext(ctx, http.MethodPost, p.endpoint(orderID), nil)"}, {"op": "+", "new": 6, "text": "\tif err != nil {"}, {"op": "+", "new": 7, "text": "\t\treturn nil, err"}, {"op": "+", "new": 8, "text": "\t}"}, {"op": "+", "new": 9, "text": "\tanswer, err := p.client.Do(call)"}, {"op": "+", "new": 10, "text": "\tif err != nil || answer.StatusCode != http.StatusOK {"}, {"op": "+", "new": 11, "text": "\t\treturn nil, ErrRefund"}, {"op": "+", "new": 12, "text": "\t}"}, {"op": "+", "new": 13, "text": "\tdefer answer.Body.Close()"}, {"op": "+", "new": 14, "text": "\treturn readReceipt(answer.Body)"}, {"op": "+", "new": 15, "text": "}"}, {"op": "+", "new": 16, "text": ""}, {"op": "+", "new": 17, "text": "// ForCustomer lists a customer''s refunds."}, {"op": "+", "new": 18, "text": "func (s *Store) ForCustomer(ctx context.Context, email string) (*sql.Rows, error) {"}, {"op": "+", "new": 19, "text": "\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)"}, {"op": "+", "new": 20, "text": "\treturn s.db.QueryContext(ctx, query)"}, {"op": "+", "new": 21, "text": "}"}], "new_start": 1}]}], "linted": true, "remember": true}', NULL, NULL, '2026-12-25 10:56:28.21499+00', NULL);
INSERT INTO public.reviews OVERRIDING SYSTEM VALUE VALUES (1, 1, 0, '', '', false, 'done', 'post', '{}', '{"files": [{"path": "refunds/refunds.go", "reason": "by the linter alone: no model ran", "status": "reviewed"}], "fixed": null, "stats": {"model": "", "linter": true, "posted": 0, "dropped": 0, "duplicates": 0, "model_calls": 0, "input_tokens": 0, "output_tokens": 0, "semantic_write": "", "semantic_recall": "injected"}, "summary": "", "findings": [{"file": "refunds/refunds.go", "line": 19, "title": "sample-linter: sql-injection", "context": "\t}\n\tdefer answer.Body.Close()\n\treturn readReceipt(answer.Body)\n}\n\n// ForCustomer lists a customer''s refunds.\nfunc (s *Store) ForCustomer(ctx context.Context, email string) (*sql.Rows, error) {\n\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)\n\treturn s.db.QueryContext(ctx, query)\n}", "category": "sql-injection", "end_line": 20, "severity": "high", "rationale": "A caller''s value is formatted into SQL. Pass it as a query parameter.", "fingerprint": "bf27d334ca1a8c02654ab2e1b04b8aa6", "quoted_code": "\tquery := fmt.Sprintf(\"SELECT id, cents FROM refunds WHERE email = ''%s''\", email)\n\treturn s.db.QueryContext(ctx, query)", "suggested_patch": ""}]}', NULL, '2026-12-25 10:56:27.121331+00', '2026-12-25 10:56:27.573051+00');
INSERT INTO public.river_job VALUES (7, 'available', 0, 17, NULL, '2026-12-25 10:56:27.982293+00', NULL, '2026-12-25 10:56:27.982293+00', 1, '{"id": 2, "epoch": 0, "repo_id": 1}', NULL, NULL, 'post', '{}', 'followups', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (8, 'available', 0, 5, NULL, '2026-12-25 10:56:28.221217+00', NULL, '2026-12-25 10:56:28.221217+00', 1, '{"id": 3, "epoch": 0, "repo_id": 1}', NULL, NULL, 'review', '{}', 'reviews', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (9, 'available', 0, 26, NULL, '2026-12-25 10:56:28.293519+00', NULL, '2026-12-25 10:56:28.293519+00', 1, '{"id": 3, "epoch": 0, "repo_id": 1}', NULL, NULL, 'index', '{}', 'bulk', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (10, 'available', 0, 26, NULL, '2026-12-25 10:56:28.374413+00', NULL, '2026-12-25 10:56:28.374413+00', 1, '{"id": 4, "epoch": 0, "repo_id": 1}', NULL, NULL, 'backfill', '{}', 'bulk', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (11, 'available', 0, 26, NULL, '2026-12-25 10:56:28.44071+00', NULL, '2026-12-25 10:56:28.44071+00', 1, '{"id": 5, "epoch": 0, "repo_id": 1}', NULL, NULL, 'purge', '{}', 'maintenance', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (5, 'available', 1, 26, '2026-12-25 10:56:27.593159+00', '2026-12-25 10:56:27.587508+00', NULL, '2026-12-25 10:56:28.64959+00', 1, '{"id": 1, "epoch": 0, "repo_id": 1}', '{worker}', '{"{\"at\": \"2026-12-25T10:56:27.594591834Z\", \"error\": \"provider.unavailable\", \"trace\": \"\", \"attempt\": 1}"}', 'embed_write', '{}', 'followups', '{}', NULL, NULL);
INSERT INTO public.river_migration VALUES ('main', 1, '2026-12-25 10:56:26.469862+00');
INSERT INTO public.river_migration VALUES ('main', 2, '2026-12-25 10:56:26.483282+00');
INSERT INTO public.river_migration VALUES ('main', 3, '2026-12-25 10:56:26.502795+00');
INSERT INTO public.river_migration VALUES ('main', 4, '2026-12-25 10:56:26.507776+00');
INSERT INTO public.river_migration VALUES ('main', 5, '2026-12-25 10:56:26.512909+00');
INSERT INTO public.river_migration VALUES ('main', 6, '2026-12-25 10:56:26.529986+00');
INSERT INTO public.river_migration VALUES ('main', 7, '2026-12-25 10:56:26.53436+00');
INSERT INTO public.river_migration VALUES ('main', 8, '2026-12-25 10:56:26.541395+00');
INSERT INTO public.river_queue VALUES ('maintenance', '2026-12-25 10:56:26.771311+00', '{}', NULL, '2026-12-25 10:56:26.771311+00');
INSERT INTO public.river_queue VALUES ('bulk', '2026-12-25 10:56:26.76866+00', '{}', NULL, '2026-12-25 10:56:26.997014+00');
INSERT INTO public.river_queue VALUES ('followups', '2026-12-25 10:56:27.541569+00', '{}', NULL, '2026-12-25 10:56:27.541569+00');
INSERT INTO public.river_queue VALUES ('reviews', '2026-12-25 10:56:27.219803+00', '{}', NULL, '2026-12-25 10:56:27.89991+00');
INSERT INTO public.spaces VALUES ('local/v1/512', 512, 'local', '', '', false);
INSERT INTO public.spaces VALUES ('text-embedding-3-small@localhost/512', 512, 'openai', 'text-embedding-3-small', 'http://127.0.0.1:1/v1', true);
INSERT INTO public.spend VALUES ('2026-12-25', 'write', 1, 1, 0, 0, 0, 0, '2026-12-25 10:57:17.614973+00');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES (1, 1, 'backfill', '{"dates": "mdy", "import": 1}', 'done', '{"imported": true, "position": 8, "finding_id": 8}', '{"skipped": {}, "waiting": null, "embedded": 8, "imported": 8, "problems": [], "unchanged": 0, "not_embedded": 0}', NULL, NULL, '2026-12-25 10:56:26.732462+00', '2026-12-25 10:56:26.863924+00');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES (2, 1, 'index', '{"build": 1}', 'done', '{"writes": 2}', '{"left": 0, "added": 2, "files": 2, "phase": "complete", "tests": 0, "commit": "", "changed": 0, "removed": 0, "skipped": {}, "embedded": 0, "generated": 0, "languages": [{"name": "go", "files": 2, "parsed": 2, "needs_cgo": false}], "vectors_error": null}', NULL, NULL, '2026-12-25 10:56:26.958907+00', '2026-12-25 10:56:27.041806+00');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES (3, 1, 'index', '{"build": 2}', 'queued', '{"writes": 0}', '{"left": 0, "added": 0, "files": 0, "phase": "parsing", "tests": 0, "commit": "", "changed": 0, "removed": 0, "skipped": {}, "embedded": 0, "generated": 0, "languages": [], "vectors_error": null}', NULL, NULL, '2026-12-25 10:56:28.290845+00', '2026-12-25 10:56:28.290845+00');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES (4, 1, 'backfill', '{"dates": "mdy", "import": 2}', 'queued', '{}', '{}', NULL, NULL, '2026-12-25 10:56:28.363413+00', '2026-12-25 10:56:28.363413+00');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES (5, 1, 'purge', '{"author": "security-owner"}', 'queued', '{}', '{}', NULL, NULL, '2026-12-25 10:56:28.430487+00', '2026-12-25 10:56:28.430487+00');
SELECT pg_catalog.setval('public.code_builds_id_seq', 2, true);
SELECT pg_catalog.setval('public.code_files_id_seq', 3, true);
SELECT pg_catalog.setval('public.code_segments_id_seq', 1, true);
SELECT pg_catalog.setval('public.deliveries_id_seq', 1, false);
SELECT pg_catalog.setval('public.embed_requests_id_seq', 1, true);
SELECT pg_catalog.setval('public.findings_id_seq', 9, true);
SELECT pg_catalog.setval('public.imports_id_seq', 2, true);
SELECT pg_catalog.setval('public.leases_token_seq', 5, true);
SELECT pg_catalog.setval('public.occurrences_id_seq', 9, true);
SELECT pg_catalog.setval('public.precedent_migrations_id_seq', 10, true);
SELECT pg_catalog.setval('public.repos_id_seq', 1, true);
SELECT pg_catalog.setval('public.reviews_id_seq', 3, true);
SELECT pg_catalog.setval('public.river_job_id_seq', 11, true);
SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);
SELECT pg_catalog.setval('public.tasks_id_seq', 5, true);
ALTER TABLE ONLY public.admissions
    ADD CONSTRAINT admissions_pkey PRIMARY KEY (configuration);
ALTER TABLE ONLY public.attempt_counts
    ADD CONSTRAINT attempt_counts_pkey PRIMARY KEY (stage, result, within);
ALTER TABLE ONLY public.bars
    ADD CONSTRAINT bars_pkey PRIMARY KEY (repo_id, kind, key);
ALTER TABLE ONLY public.code_builds
    ADD CONSTRAINT code_builds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.code_digests
    ADD CONSTRAINT code_digests_pkey PRIMARY KEY (finding_id);
ALTER TABLE ONLY public.code_embedded
    ADD CONSTRAINT code_embedded_pkey PRIMARY KEY (file_id);
ALTER TABLE ONLY public.code_files
    ADD CONSTRAINT code_files_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.code_files
    ADD CONSTRAINT code_files_repo_id_digest_key UNIQUE (repo_id, digest);
ALTER TABLE ONLY public.code_indexes
    ADD CONSTRAINT code_indexes_pkey PRIMARY KEY (repo_id);
ALTER TABLE ONLY public.code_outlines
    ADD CONSTRAINT code_outlines_pkey PRIMARY KEY (segment_id, file_id);
ALTER TABLE ONLY public.code_postings
    ADD CONSTRAINT code_postings_pkey PRIMARY KEY (segment_id, last_term);
ALTER TABLE ONLY public.code_segments
    ADD CONSTRAINT code_segments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.code_vectors
    ADD CONSTRAINT code_vectors_pkey PRIMARY KEY (file_id, chunk);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_key_repo_id_key UNIQUE (key, repo_id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dimension
    ADD CONSTRAINT dimension_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.embed_requests
    ADD CONSTRAINT embed_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.finding_embeddings
    ADD CONSTRAINT finding_embeddings_finding_id_model_key UNIQUE (finding_id, model);
ALTER TABLE ONLY public.finding_embeddings
    ADD CONSTRAINT finding_embeddings_pkey PRIMARY KEY (repo, fingerprint, model);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_fingerprint_repo_id_key UNIQUE (fingerprint, repo_id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.import_marks
    ADD CONSTRAINT import_marks_pkey PRIMARY KEY (repo_id);
ALTER TABLE ONLY public.import_records
    ADD CONSTRAINT import_records_pkey PRIMARY KEY (import_id, "position");
ALTER TABLE ONLY public.import_threads
    ADD CONSTRAINT import_threads_pkey PRIMARY KEY (import_id, thread_id);
ALTER TABLE ONLY public.imports
    ADD CONSTRAINT imports_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT occurrences_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT occurrences_repo_id_source_id_key UNIQUE (repo_id, source_id);
ALTER TABLE ONLY public.precedent_migrations
    ADD CONSTRAINT precedent_migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pull_heads
    ADD CONSTRAINT pull_heads_pkey PRIMARY KEY (repo_id, pr);
ALTER TABLE ONLY public.recall_blocks
    ADD CONSTRAINT recall_blocks_pkey PRIMARY KEY (repo, model, block);
ALTER TABLE ONLY public.recall_counts
    ADD CONSTRAINT recall_counts_pkey PRIMARY KEY (status);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (repo_id, thread_id, source_id);
ALTER TABLE ONLY public.repos
    ADD CONSTRAINT repos_name_key UNIQUE (name);
ALTER TABLE ONLY public.repos
    ADD CONSTRAINT repos_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.review_precedents
    ADD CONSTRAINT review_precedents_pkey PRIMARY KEY (review_id, "position");
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY public.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.space_moves
    ADD CONSTRAINT space_moves_pkey PRIMARY KEY (repo_id);
ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.spend
    ADD CONSTRAINT spend_pkey PRIMARY KEY (day, purpose, repo_id);
ALTER TABLE ONLY public.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (repo_id);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX code_digests_by_digest ON public.code_digests USING btree (digest);
CREATE INDEX code_segments_by_repo ON public.code_segments USING btree (repo_id);
CREATE INDEX code_vectors_by_hash ON public.code_vectors USING btree (repo_id, hash);
CREATE INDEX deliveries_by_age ON public.deliveries USING btree (repo_id, received_at);
CREATE INDEX embed_requests_by_review ON public.embed_requests USING btree (review_id);
CREATE INDEX findings_by_repo ON public.findings USING btree (repo_id, id);
CREATE INDEX occurrences_by_finding ON public.occurrences USING btree (finding_id);
CREATE INDEX occurrences_by_pull ON public.occurrences USING btree (pr, repo_id) WHERE (pr > 0);
CREATE INDEX occurrences_suggesting ON public.occurrences USING btree (pr, repo_id) WHERE ((pr > 0) AND (suggested_patch <> ''::text) AND (NOT applied));
CREATE INDEX review_precedents_by_occurrence ON public.review_precedents USING btree (occurrence_id);
CREATE INDEX reviews_by_pull ON public.reviews USING btree (repo_id, pr, id);
CREATE INDEX river_job_args_index ON public.river_job USING gin (args);
CREATE INDEX river_job_kind ON public.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);
CREATE INDEX tasks_by_repo ON public.tasks USING btree (repo_id, kind, id);
CREATE TRIGGER forget_deleted AFTER DELETE ON public.finding_embeddings REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.forget_sketches();
CREATE TRIGGER forget_truncated AFTER TRUNCATE ON public.finding_embeddings FOR EACH STATEMENT EXECUTE FUNCTION public.forget_sketches();
ALTER TABLE ONLY public.bars
    ADD CONSTRAINT bars_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.code_builds
    ADD CONSTRAINT code_builds_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.code_digests
    ADD CONSTRAINT code_digests_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES public.findings(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.code_embedded
    ADD CONSTRAINT code_embedded_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.code_files(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.code_files
    ADD CONSTRAINT code_files_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.code_indexes
    ADD CONSTRAINT code_indexes_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.code_outlines
    ADD CONSTRAINT code_outlines_segment_id_fkey FOREIGN KEY (segment_id) REFERENCES public.code_segments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.code_postings
    ADD CONSTRAINT code_postings_segment_id_fkey FOREIGN KEY (segment_id) REFERENCES public.code_segments(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.code_segments
    ADD CONSTRAINT code_segments_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.code_vectors
    ADD CONSTRAINT code_vectors_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.code_files(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.embed_requests
    ADD CONSTRAINT embed_requests_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.embed_requests
    ADD CONSTRAINT embed_requests_review_id_fkey FOREIGN KEY (review_id) REFERENCES public.reviews(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.finding_embeddings
    ADD CONSTRAINT finding_embeddings_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES public.findings(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.import_marks
    ADD CONSTRAINT import_marks_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.imports
    ADD CONSTRAINT imports_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.occurrences
    ADD CONSTRAINT occurrences_finding_id_fkey FOREIGN KEY (finding_id) REFERENCES public.findings(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.pull_heads
    ADD CONSTRAINT pull_heads_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.review_precedents
    ADD CONSTRAINT review_precedents_occurrence_id_fkey FOREIGN KEY (occurrence_id) REFERENCES public.occurrences(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.review_precedents
    ADD CONSTRAINT review_precedents_review_id_fkey FOREIGN KEY (review_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.space_moves
    ADD CONSTRAINT space_moves_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.sweeps
    ADD CONSTRAINT sweeps_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
