package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
	"precedent/store"
)

// rig is a pipeline on a database of its own. A table stands in for River, so
// that a test runs each job when it chooses, and a rolled-back job is gone.
type rig struct {
	p     *Pipeline
	cfg   *config.Config
	store *store.Store
	t     *testing.T
}

// newRig has memory on with the local embedder. Every URL is a closed loopback
// port until adjust points it at a fake.
func newRig(t *testing.T, adjust ...func(*config.Config)) *rig {
	t.Helper()
	s, err := store.Open(t.Context(), pgtest.DSN(t))
	check(t, err)
	t.Cleanup(s.Close)
	_, err = s.Pool().Exec(t.Context(), `CREATE TABLE test_jobs (n serial, stage text, repo_id bigint, epoch bigint, id bigint)`)
	check(t, err)
	return rigOn(t, s, adjust)
}

// restarted is another process on the same database, with its own settings.
func (r *rig) restarted(adjust ...func(*config.Config)) *rig { return rigOn(r.t, r.store, adjust) }

func rigOn(t *testing.T, s *store.Store, adjust []func(*config.Config)) *rig {
	const closed = "http://127.0.0.1:1"
	cfg := config.Default()
	cfg.Dir, cfg.DataDir = t.TempDir(), t.TempDir()
	cfg.Embedding.Enabled, cfg.Embedding.Provider = true, "local"
	cfg.Embedding.BaseURL, cfg.Review.BaseURL, cfg.GitHub.APIURL = closed, closed, closed
	cfg.GitHub.WriteInterval.Duration = 0
	for _, fn := range adjust {
		fn(cfg)
	}
	enqueue := func(ctx context.Context, tx *store.Tx, stage Stage, id int64) error {
		_, err := tx.Pgx().Exec(ctx, `INSERT INTO test_jobs (stage, repo_id, epoch, id) VALUES ($1, $2, $3, $4)`,
			stage, tx.Repo.ID, tx.Repo.Epoch, id)
		return err
	}
	return &rig{p: New(cfg, s, enqueue, slog.New(slog.DiscardHandler)), cfg: cfg, store: s, t: t}
}

type queuedJob struct {
	stage Stage
	ref   store.Ref
}

// nextJob takes the oldest job off the queue without running it.
func (r *rig) nextJob() (job queuedJob, ok bool) {
	r.t.Helper()
	err := r.store.Pool().QueryRow(r.t.Context(), `
		DELETE FROM test_jobs WHERE n = (SELECT min(n) FROM test_jobs) RETURNING stage, repo_id, epoch, id`,
	).Scan(&job.stage, &job.ref.RepoID, &job.ref.Epoch, &job.ref.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return job, false
	}
	check(r.t, err)
	return job, true
}

// runJob makes one attempt at a job; a sliced one runs to its end.
func (r *rig) runJob(job queuedJob) error {
	ctx := r.t.Context()
	if run, ok := map[Stage]func(context.Context, store.Ref) error{
		StageReview: r.p.RunReview, StagePost: r.p.Post, StageEmbedWrite: r.p.EmbedWrite,
		StagePurge: r.p.Purge, StageDelivery: r.p.HandleDelivery, StageAnswer: r.p.HandleDelivery, StageSweep: r.p.Sweep,
	}[job.stage]; ok {
		return run(ctx, job.ref)
	}
	for {
		if done, err := r.runSlice(job, time.Minute); done || err != nil {
			return err
		}
	}
}

// runSlice gives a sliced job one turn of the given length.
func (r *rig) runSlice(job queuedJob, length time.Duration) (done bool, err error) {
	slice := map[Stage]func(context.Context, Slice) (bool, error){
		StageBackfill: r.p.BackfillSlice, StageReembed: r.p.ReembedSlice, StageIndex: r.p.IndexSlice, StageLearn: r.p.LearnSlice,
	}[job.stage]
	repo, err := r.store.RepoOf(r.t.Context(), job.ref)
	if err != nil {
		return false, err
	}
	err = r.store.Hold(r.t.Context(), repo, "bulk", func(ctx context.Context, fence store.Fence) error {
		task, err := r.store.Task(ctx, job.ref.ID)
		if err != nil {
			return err
		}
		done, err = slice(ctx, Slice{Task: task, Fence: fence, StopAt: time.Now().Add(length)})
		status := store.Running
		if done && err == nil {
			status = store.Done
		}
		return errors.Join(err, r.store.Write(ctx, fence, func(tx *store.Tx) error {
			return tx.SetTaskStatus(ctx, task.ID, status, nil)
		}))
	})
	return done, err
}

// drain runs jobs until none is left. Each must succeed.
func (r *rig) drain() {
	r.t.Helper()
	for job, ok := r.nextJob(); ok; job, ok = r.nextJob() {
		if err := r.runJob(job); err != nil {
			r.t.Fatalf("%s job: %v", job.stage, err)
		}
	}
}

func (r *rig) count(sql string, args ...any) int {
	r.t.Helper()
	return pgtest.Value[int](r.t, r.store.Pool(), sql, args...)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got error %v, want code %s", err, code)
	}
}
