package store

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/pgtest"
)

func threadOn(id, code, says string) Thread {
	return Thread{Occurrence: finding.Occurrence{
		SourceID: id, PR: 7, Author: "maintainer", CreatedAt: time.Date(2024, 3, 1, 12, 0, 0, 999, time.FixedZone("", 3600)),
		Finding: finding.Finding{File: "cart.go", QuotedCode: scrub.Clean(code), Rationale: scrub.Clean(says)},
	}}
}

func putThreads(t *testing.T, s *Store, repo Repo, threads ...Thread) (put Put) {
	t.Helper()
	write(t, s, repo, func(tx *Tx) (err error) {
		put, err = tx.PutThreads(t.Context(), threads)
		return err
	})
	return put
}

func wantChanges(t *testing.T, put Put, want ...Change) {
	t.Helper()
	if diff := cmp.Diff(want, put.Changes); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
}

func TestThreadsOnOneLineShareAFinding(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo, other := ensureRepo(t, s, "acme/shop"), ensureRepo(t, s, "acme/blog")
	threads := []Thread{threadOn("1", "a := b", "why?"), threadOn("2", "a  :=  b", "rename"), threadOn("3", "c()", "check")}
	elsewhere := putThreads(t, s, other, threads[0])
	first := putThreads(t, s, repo, threads...)
	wantChanges(t, first, Added, Added, Added)
	if ids := first.FindingIDs; ids[0] != ids[1] || ids[0] == ids[2] || ids[0] == elsewhere.FindingIDs[0] {
		t.Errorf("finding ids %v here and %v in another repo", ids, elsewhere.FindingIDs)
	}
	again := putThreads(t, s, repo, threads...)
	wantChanges(t, again, Unchanged, Unchanged, Unchanged)
	if !cmp.Equal(first.FindingIDs, again.FindingIDs) {
		t.Errorf("finding ids went from %v to %v", first.FindingIDs, again.FindingIDs)
	}

	wantChanges(t, putThreads(t, s, repo, threadOn("3", "d()", "check")), Updated)
	if n := pgtest.Value[int](t, s.pool, `SELECT count(*) FROM findings WHERE quoted_code = 'c()'`); n != 0 {
		t.Error("a finding that nobody raises any more was kept")
	}
}

func TestStaleCopyOfAThreadChangesNothing(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	old, edited := threadOn("1", "a()", "typo"), threadOn("1", "a()", "mended")
	old.UpdatedAt, edited.UpdatedAt = old.CreatedAt, old.CreatedAt.Add(time.Hour)
	wantChanges(t, putThreads(t, s, repo, old, edited, old), Added, Updated, Unchanged)
	wantChanges(t, putThreads(t, s, repo, old), Unchanged)
	if got := pgtest.Value[string](t, s.pool, `SELECT rationale FROM occurrences`); got != "mended" {
		t.Errorf("rationale is %q", got)
	}
}

func TestOwnFindingOutlivesTheImportOfItsComment(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	ours := threadOn("1", "a()", "the error is dropped")
	ours.Severity, ours.Category = finding.High, "bug"
	posted := threadOn("1", "x()\na()", "**high** the error is dropped")

	// The comment's webhook can come before the post is recorded, and after.
	putThreads(t, s, repo, posted)
	write(t, s, repo, func(tx *Tx) error {
		_, err := tx.PutOccurrences(t.Context(), []finding.Occurrence{ours.Occurrence})
		return err
	})
	wantChanges(t, putThreads(t, s, repo, posted), Unchanged)

	got, err := s.PullOccurrences(t.Context(), repo, 7)
	check(t, err)
	if diff := cmp.Diff([]finding.Occurrence{ours.normalised().Occurrence}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
