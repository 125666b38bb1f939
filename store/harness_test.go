package store

import (
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

func openStore(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.Context(), pgtest.DSN(t))
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func ensureRepo(t *testing.T, s *Store, name string) Repo {
	t.Helper()
	repo, err := s.EnsureRepo(t.Context(), name)
	check(t, err)
	return repo
}

// write runs fn in a fenced transaction that must commit.
func write(t *testing.T, s *Store, repo Repo, fn func(*Tx) error) {
	t.Helper()
	check(t, s.Write(t.Context(), Fence{Repo: repo}, fn))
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
