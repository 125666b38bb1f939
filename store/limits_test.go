package store

import (
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

func wantWords(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if why := fault.From(Classify(err)); why == nil || why.Code != code || !strings.Contains(why.Message+" "+why.Hint, words) {
		t.Errorf("got %+v, want %s with %q", why, code, words)
	}
}

func TestAPgvectorThatCannotServeIsNamedBeforeMigrating(t *testing.T) {
	t.Parallel()
	old := pgtest.DSN(t)
	pgtest.Exec(t, old, `
		CREATE EXTENSION vector;
		ALTER TYPE halfvec RENAME TO came_with_0_7;
		UPDATE pg_extension SET extversion = '0.6.2' WHERE extname = 'vector'`)
	wantWords(t, openAndClose(t, old), fault.StoreUnavailable, "version 0.6.2")

	elsewhere := pgtest.DSN(t)
	pgtest.Exec(t, elsewhere, `CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions`)
	wantWords(t, openAndClose(t, elsewhere), fault.StoreUnavailable, "SET search_path = public, extensions")
	check(t, openAndClose(t, pgtest.With(elsewhere, "search_path", "public,extensions")))
	wantWords(t, openAndClose(t, elsewhere), fault.StoreUnavailable, "SET search_path = public, extensions")
}

func TestCheckFindsWhatWorkWouldRunInto(t *testing.T) {
	t.Parallel()
	dsn := pgtest.DSN(t)
	verdict := func(dsn string) error {
		s, err := Open(t.Context(), dsn)
		check(t, err)
		defer s.Close()
		warning, err := s.Check(t.Context())
		if warning != nil {
			return warning
		}
		return err
	}
	check(t, verdict(dsn))
	check(t, verdict(pgtest.With(dsn, "statement_timeout", "10min")))
	wantWords(t, verdict(pgtest.With(dsn, "statement_timeout", "30s")), fault.StoreLimit, "SET statement_timeout = 0")
	wantWords(t, verdict(pgtest.With(dsn, "default_transaction_read_only", "on")), fault.StoreLimit, "read-only")
	for version, enough := range map[string]bool{"0.7.4": false, "0.8.0": true, "0.10.1": true, "1.0": true} {
		pgtest.Exec(t, dsn, `UPDATE pg_extension SET extversion = $1 WHERE extname = 'vector'`, version)
		if err := verdict(dsn); (err == nil) != enough {
			t.Errorf("pgvector %s: got %v", version, err)
		}
	}
}
