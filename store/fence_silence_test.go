package store

import (
	"io"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

func TestAWriterThatGoesSilentInACopyLosesItsLocks(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := Open(ctx, pgtest.DSN(t))
	check(t, err)
	defer s.Close()
	repo, err := s.EnsureRepo(ctx, "acme/shop")
	check(t, err)
	bystander, err := s.pool.Begin(ctx)
	check(t, err)
	defer func() { _ = bystander.Rollback(ctx) }()
	_, err = bystander.Exec(ctx, `SELECT pg_advisory_xact_lock(7, 7)`)
	check(t, err)

	rows, silent := io.Pipe()
	defer func() { _ = silent.Close() }()
	copied := make(chan error, 1)
	go func() {
		copied <- s.Write(ctx, Fence{Repo: repo}, func(tx *Tx) error {
			_, err := tx.tx.Conn().PgConn().CopyFrom(ctx, rows, `COPY import_records FROM STDIN`)
			return err
		})
	}()
	const copying = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%' AND wait_event = 'ClientRead')`
	for !pgtest.Value[bool](t, s.pool, copying) && len(copied) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	for want, limit := range []time.Duration{time.Hour, 0} {
		if n, err := s.EndSilentWrites(ctx, limit); n != int64(want) || err != nil {
			t.Fatalf("with a limit of %v: ended %d, %v", limit, n, err)
		}
	}
	check(t, s.WriteAlone(ctx, Fence{Repo: repo}, func(*Tx) error { return nil }))
	check(t, silent.Close())
	if err := <-copied; !fault.Is(Classify(err), fault.StoreUnavailable) {
		t.Errorf("the silent writer got %v", err)
	}
	check(t, bystander.Commit(ctx))
}
