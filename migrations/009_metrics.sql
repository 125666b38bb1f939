-- +goose Up

-- Counters that every worker adds to, so that any server can report on all of
-- them. They name no repo, only ever grow, and so outlive a purge.

-- One row for each bucket of a histogram of attempts at jobs.
CREATE TABLE attempt_counts (
    stage   text NOT NULL,
    result  text NOT NULL,
    within  float8 NOT NULL, -- the bucket's upper bound, in seconds
    count   bigint NOT NULL,
    seconds float8 NOT NULL,
    PRIMARY KEY (stage, result, within)
);

CREATE TABLE recall_counts (
    status text PRIMARY KEY,
    count  bigint NOT NULL
);
