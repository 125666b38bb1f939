-- +goose Up

-- No command waits for a background review, so it sits out a long outage.
ALTER TABLE reviews ADD background boolean NOT NULL DEFAULT false;
UPDATE reviews SET background = post WHERE ended_at IS NULL;

-- The tasks that this one has asked for. A command waits for them too.
ALTER TABLE tasks ADD follow_ups bigint[] NOT NULL DEFAULT '{}';

-- Failed work now keeps its request for a retry, and JSON's null says that it is gone.
-- Until now a review's diff and a task's staged file were erased when it failed.
UPDATE reviews SET request = 'null' WHERE status = 'failed';
UPDATE tasks SET params = 'null' WHERE status = 'failed';

CREATE INDEX reviews_not_done ON reviews (ended_at) WHERE status <> 'done';
