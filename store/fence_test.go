package store

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

func nothing(*Tx) error { return nil }

func execSQL(t *testing.T, s *Store, statement string) {
	t.Helper()
	_, err := s.pool.Exec(t.Context(), statement)
	check(t, err)
}

func TestWorkOfAnEarlierEpochCannotWrite(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	execSQL(t, s, `UPDATE repos SET epoch = epoch + 1`)

	wantCode(t, s.Write(t.Context(), Fence{Repo: repo}, nothing), fault.Purged)
	_, err := s.RepoOf(t.Context(), repo.Ref(1))
	wantCode(t, err, fault.Purged)
	write(t, s, ensureRepo(t, s, "ACME/Shop"), nothing)
}

func TestAWriterThatWaitedForAPurgeSeesIt(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	fence := Fence{Repo: ensureRepo(t, s, "acme/shop")}
	late := make(chan error, 1)
	check(t, s.WriteAlone(t.Context(), fence, func(tx *Tx) error {
		go func() { late <- s.Write(t.Context(), fence, nothing) }()
		const waiting = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')`
		for len(late) == 0 && !pgtest.Value[bool](t, s.pool, waiting) {
			time.Sleep(5 * time.Millisecond)
		}
		_, err := tx.tx.Exec(t.Context(), `UPDATE repos SET epoch = epoch + 1`)
		return err
	}))
	wantCode(t, <-late, fault.Purged)
}

func TestALeaseHasOneHolder(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	var won atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if _, err := s.acquire(t.Context(), repo, "bulk"); err == nil {
				won.Add(1)
			} else if !fault.Is(err, fault.LeaseHeld) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if won.Load() != 1 {
		t.Fatalf("%d holders, want 1", won.Load())
	}
	_, err := s.acquire(t.Context(), ensureRepo(t, s, "acme/other"), "bulk")
	check(t, err)
}

func TestAHolderWhoseLeaseWasTakenOverIsRefused(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	repo := ensureRepo(t, s, "acme/shop")
	first, err := s.acquire(ctx, repo, "bulk")
	check(t, err)
	execSQL(t, s, `UPDATE leases SET expires_at = now()`)
	second, err := s.acquire(ctx, repo, "bulk")
	check(t, err)

	if second.token <= first.token {
		t.Errorf("token went from %d to %d", first.token, second.token)
	}
	wantCode(t, s.Write(ctx, first, nothing), fault.LeaseLost)
	_, err = s.Renew(ctx, first)
	wantCode(t, err, fault.LeaseLost)
	wantCode(t, s.release(ctx, first), fault.LeaseLost)
	check(t, s.Write(ctx, second, nothing))
}

func TestALeaseIsNotTakenOverDuringAWrite(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	repo := ensureRepo(t, s, "acme/shop")
	fence, err := s.acquire(ctx, repo, "bulk")
	check(t, err)
	check(t, s.Write(ctx, fence, func(*Tx) error {
		execSQL(t, s, `UPDATE leases SET expires_at = now()`)
		_, err := s.acquire(ctx, repo, "bulk")
		wantCode(t, err, fault.LeaseHeld)
		return nil
	}))
}

func TestHoldCancelsWorkWhoseLeaseIsLostAndReleasesItsOwn(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	for range 2 {
		check(t, s.Hold(t.Context(), repo, "bulk", func(context.Context, Fence) error { return nil }))
	}
	wantCode(t, s.Hold(t.Context(), repo, "bulk", func(ctx context.Context, _ Fence) error {
		execSQL(t, s, `DELETE FROM leases`)
		<-ctx.Done()
		return ctx.Err()
	}), fault.LeaseLost)
}

func TestAScheduleIsClaimedOncePerPeriod(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	claims := func() (n int) {
		for range 3 {
			write(t, s, repo, func(tx *Tx) error {
				due, err := tx.ClaimDue(t.Context(), "retention", time.Hour)
				if due {
					n++
				}
				return err
			})
		}
		return n
	}
	first := claims()
	execSQL(t, s, `UPDATE schedules SET last_run_at = last_run_at - interval '5 hours'`)
	if second := claims(); first != 1 || second != 1 {
		t.Fatalf("claimed %d and then %d times, want once each", first, second)
	}
}

func TestARequestJoinsOnlyATaskThatHasNotBegun(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	add := func(params map[string]bool) (id int64) {
		write(t, s, repo, func(tx *Tx) (err error) {
			id, _, err = tx.AddTask(t.Context(), "backfill", params)
			return err
		})
		return id
	}
	plain := map[string]bool{}
	first := add(plain)
	if add(plain) != first || add(map[string]bool{"full": true}) == first {
		t.Fatal("only an equal request may join a queued task")
	}
	write(t, s, repo, func(tx *Tx) error { return tx.SetTaskStatus(t.Context(), first, Running, nil) })
	late := add(plain)
	turn, err := s.TaskTurn(t.Context(), late)
	check(t, err)
	if late == first || !turn.Behind {
		t.Fatalf("a late request got task %d (first %d), behind: %t", late, first, turn.Behind)
	}
}
