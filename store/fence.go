package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Fence is the right to write to a repo: an epoch and, for leased work, a
// lease's token. River can run one job twice at once, so every write that a
// job makes passes a fence.
type Fence struct {
	Repo  Repo
	token int64 // 0 for work that holds no lease
}

// check turns what the database says of the fence into its verdict.
func (f Fence) check(sameEpoch, leased bool) error {
	switch {
	case !sameEpoch:
		return errPurged()
	case f.token != 0 && !leased:
		return errLeaseLost()
	}
	return nil
}

// Tx is a transaction on one repo that has passed its fence.
type Tx struct {
	Repo Repo
	tx   pgx.Tx
}

// Pgx is for River, so that a stage and its next job commit together.
func (t *Tx) Pgx() pgx.Tx { return t.tx }

// Write runs fn in a transaction that commits only if the fence holds. It
// fails with fault.Purged or fault.LeaseLost. Until fn returns, the repo cannot
// be purged nor the lease taken over, so fn must not wait on anything but Postgres.
func (s *Store) Write(ctx context.Context, fence Fence, fn func(*Tx) error) error {
	return s.fenced(ctx, fence, `SELECT pg_advisory_xact_lock_shared($1, $2)`, fn)
}

// WriteAlone is Write with every other writer to the repo shut out.
func (s *Store) WriteAlone(ctx context.Context, fence Fence, fn func(*Tx) error) error {
	return s.fenced(ctx, fence, `SELECT pg_advisory_xact_lock($1, $2)`, fn)
}

func (s *Store) fenced(ctx context.Context, fence Fence, lockSQL string, fn func(*Tx) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var sameEpoch, leased bool
		var batch pgx.Batch
		// A worker paused in here would otherwise keep its locks for good.
		batch.Queue(`SET LOCAL idle_in_transaction_session_timeout = '25s'`)
		batch.Queue(lockSQL, lockRepo, int32(fence.Repo.ID))
		// A statement of its own, to see a purge or a rename that committed while we waited.
		batch.Queue(`
			SELECT EXISTS (SELECT FROM repos WHERE id = $1 AND epoch = $2),
			       EXISTS (SELECT FROM leases WHERE repo_id = $1 AND token = $3 FOR KEY SHARE),
			       coalesce((SELECT name FROM repos WHERE id = $1), '')`,
			fence.Repo.ID, fence.Repo.Epoch, fence.token,
		).QueryRow(func(row pgx.Row) error { return row.Scan(&sameEpoch, &leased, &fence.Repo.Name) })
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		if err := fence.check(sameEpoch, leased); err != nil {
			return err
		}
		return fn(&Tx{Repo: fence.Repo, tx: tx})
	})
}

// EndSilentWrites disconnects each writer that has kept Postgres waiting in a
// statement older than limit, and returns how many. One that is paused or cut
// off in the middle of a COPY keeps its lease and its repo's lock, and none of
// Postgres's own timeouts can end it. Only sessions inside a fence are touched.
func (s *Store) EndSilentWrites(ctx context.Context, limit time.Duration) (n int64, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user
		  AND wait_event_type = 'Client' AND query_start <= now() - $2::interval
		  AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = $1::integer AND objsubid = 2 AND granted)`,
		lockRepo, limit).Scan(&n)
	return n, err
}
