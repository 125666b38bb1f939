-- +goose Up

ALTER TABLE occurrences
    -- The white space that followed the quoted code, which is stored trimmed.
    ADD trailing_space text NOT NULL DEFAULT '',
    -- Whether the thread's pull request added a line just above the flagged ones.
    ADD lead_added boolean NOT NULL DEFAULT false,
    -- What later code shows: whether the flagged lines changed, and into what.
    ADD fate   text NOT NULL DEFAULT '' CHECK (fate IN ('', 'changed', 'kept')),
    ADD fix    text NOT NULL DEFAULT '',
    ADD merged boolean NOT NULL DEFAULT false,
    -- Whether the merged code has many lines like the last flagged one.
    ADD idiom  boolean NOT NULL DEFAULT false,
    ADD kind   text NOT NULL DEFAULT '' CHECK (kind IN ('', 'lesson', 'one-off', 'chatter')),
    -- The version of the judge that set kind. A change to the thread puts it back to 0.
    ADD judge  integer NOT NULL DEFAULT 0;
CREATE INDEX occurrences_by_judge ON occurrences (repo_id, judge);

-- Lessons that a model found to be one point, in its words.
CREATE TABLE points (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    repo_id bigint NOT NULL REFERENCES repos,
    text    text NOT NULL,
    pattern text NOT NULL,
    unless  text NOT NULL,
    -- How many threads it was worded from. With fewer, one was purged, and the wording goes.
    size    integer NOT NULL
);
CREATE INDEX points_by_repo ON points (repo_id);

-- What a model made of a thread. It is paid for, so it outlives any new judge.
CREATE TABLE verdicts (
    occurrence_id bigint PRIMARY KEY REFERENCES occurrences ON DELETE CASCADE,
    -- Of what the model was shown. A thread that has changed since is shown again.
    digest        text NOT NULL,
    -- Empty if the model would not judge the thread.
    kind          text NOT NULL,
    outcome       text NOT NULL,
    lesson        text NOT NULL,
    -- Set once the lesson has been compared with the others.
    compared      boolean NOT NULL DEFAULT false,
    point_id      bigint REFERENCES points ON DELETE SET NULL
);
CREATE INDEX verdicts_by_point ON verdicts (point_id);

-- A flaw that was raised on one pull request only, and that a pattern can find in any code.
CREATE TABLE flaw_patterns (
    occurrence_id bigint PRIMARY KEY REFERENCES occurrences ON DELETE CASCADE,
    repo_id       bigint NOT NULL,
    pattern       text NOT NULL,
    unless        text NOT NULL,
    paths         text[] NOT NULL
);
CREATE INDEX flaw_patterns_by_repo ON flaw_patterns (repo_id);

CREATE TABLE rules (
    repo_id      bigint NOT NULL REFERENCES repos,
    id           text NOT NULL,
    status       text NOT NULL DEFAULT 'proposed' CHECK (status IN ('proposed', 'approved', 'retired')),
    text         text NOT NULL,
    worded_by    text NOT NULL CHECK (worded_by IN ('comment', 'summary', 'model', 'person')),
    -- The source id of the thread whose sentence text is.
    worded_from  text NOT NULL DEFAULT '',
    do_not_raise boolean NOT NULL DEFAULT false,
    paths        text[] NOT NULL DEFAULT '{}',
    pattern      text NOT NULL DEFAULT '',
    unless       text NOT NULL DEFAULT '',
    backtest     jsonb,
    -- A hash of what its threads ask for, by which a retired point is known again.
    topic        text NOT NULL DEFAULT '',
    -- Hashes of the names in its flagged lines. A change that has them is offered it sooner.
    cues         bigint[] NOT NULL DEFAULT '{}',
    score        double precision NOT NULL DEFAULT 0,
    -- How many sources it was made from. With fewer, one was purged.
    size         integer NOT NULL DEFAULT 0,
    -- When a person last edited, approved or retired it. Learning then changes only its sources.
    decided_at   timestamptz,
    PRIMARY KEY (repo_id, id)
);

CREATE TABLE rule_sources (
    repo_id       bigint NOT NULL,
    rule_id       text NOT NULL,
    occurrence_id bigint NOT NULL REFERENCES occurrences ON DELETE CASCADE,
    position      integer NOT NULL,
    -- The thread's own way of putting the rule, and a line that it flagged.
    sentence      text NOT NULL,
    example       text NOT NULL,
    PRIMARY KEY (repo_id, rule_id, occurrence_id),
    FOREIGN KEY (repo_id, rule_id) REFERENCES rules ON DELETE CASCADE
);
CREATE INDEX rule_sources_by_occurrence ON rule_sources (occurrence_id);

-- As with precedents, a review points at its rules and holds no copy.
CREATE TABLE review_rules (
    review_id bigint NOT NULL REFERENCES reviews ON DELETE CASCADE,
    position  integer NOT NULL,
    repo_id   bigint NOT NULL,
    rule_id   text NOT NULL,
    matched   jsonb NOT NULL,
    PRIMARY KEY (review_id, position),
    FOREIGN KEY (repo_id, rule_id) REFERENCES rules ON DELETE CASCADE
);
CREATE INDEX review_rules_by_rule ON review_rules (repo_id, rule_id);
