package store

import (
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/pgtest"
)

func TestNewestOccurrencesComeInTimeOrder(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	comments := fakehistory.Comments(5)
	comments[0].CreatedAt = comments[4].CreatedAt.Add(time.Hour)
	comments[3].CreatedAt = time.Time{}
	shop := ensureRepo(t, s, "acme/shop")
	for _, repo := range []Repo{shop, ensureRepo(t, s, "acme/web")} {
		write(t, s, repo, func(tx *Tx) error {
			_, err := tx.PutOccurrences(t.Context(), comments)
			return err
		})
	}
	for limit, want := range map[int]string{9: "42351", 3: "351"} {
		newest, stored, err := s.NewestOccurrences(t.Context(), shop, limit)
		check(t, err)
		got := ""
		for _, c := range newest {
			got += c.SourceID
		}
		if got != want || stored != 5 {
			t.Errorf("limit %d: got %s of %d, want %s of 5", limit, got, stored, want)
		}
	}
}

func TestScratchHidesEveryTableAndEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	ensureRepo(t, s, "acme/shop")
	scratch, err := s.Scratch(t.Context())
	check(t, err)
	defer scratch.Close()

	if exposed := pgtest.Value[string](t, scratch.pool, `
		SELECT coalesce(string_agg(relname, ' '), '') FROM pg_class
		WHERE relkind IN ('r', 'p', 'v', 'm') AND relpersistence <> 't' AND pg_table_is_visible(oid)
		  AND relnamespace <> 'pg_catalog'::regnamespace AND relname NOT LIKE 'river\_%' AND relname <> $1`, migrationTable); exposed != "" {
		t.Fatalf("the scratch store reaches the real %s", exposed)
	}
	_, err = scratch.Repo(t.Context(), "acme/shop")
	wantCode(t, err, fault.NotFound)
	ensureRepo(t, scratch, "acme/trial")
	_, err = s.Repo(t.Context(), "acme/trial")
	wantCode(t, err, fault.NotFound)

	// As when the process is killed: nothing of ours cleans up.
	pid := pgtest.Value[int](t, scratch.pool, `SELECT pg_backend_pid()`)
	if !pgtest.Value[bool](t, s.pool, `SELECT pg_terminate_backend($1, 60000)`, pid) {
		t.Fatal("the backend did not end")
	}
	if left := pgtest.Value[int](t, s.pool, `SELECT count(*) FROM pg_class WHERE relpersistence = 't'`); left != 0 {
		t.Errorf("%d temporary relations are left", left)
	}
	for range 2 {
		_, err = scratch.EnsureRepo(t.Context(), "acme/trial")
	}
	wantCode(t, err, fault.StoreUnavailable)
}

func TestAStaleWithdrawalEndsNoLaterAdmission(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	files := Admission{Configuration: "c", Manifest: "m", Evidence: "e"}
	check(t, s.Admit(t.Context(), files))
	stale, err := s.Admission(t.Context(), "c")
	check(t, err)
	check(t, s.Readmit(t.Context(), files))
	stale.Withdrawn = "seen before the revalidation"
	check(t, s.Withdraw(t.Context(), stale))
	if now, err := s.Admission(t.Context(), "c"); err != nil || now.Withdrawn != "" {
		t.Errorf("got %+v, %v", now, err)
	}
}
