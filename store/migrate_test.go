package store

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

func openAndClose(t *testing.T, dsn string) error {
	s, err := Open(t.Context(), dsn)
	if err == nil {
		s.Close()
	}
	return err
}

func TestManyProcessesMigrateAtOnceAndAgain(t *testing.T) {
	t.Parallel()
	dsn := pgtest.DSN(t)
	var all errgroup.Group
	for range 8 {
		all.Go(func() error { return openAndClose(t, dsn) })
	}
	check(t, all.Wait())
	check(t, openAndClose(t, dsn))
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	dsn := pgtest.DSN(t)
	check(t, openAndClose(t, dsn))
	pgtest.Exec(t, dsn, `INSERT INTO `+migrationTable+` (version_id, is_applied) VALUES ($1, true)`, SchemaVersion()+1)
	wantCode(t, openAndClose(t, dsn), fault.StoreTooNew)
}

func TestAnUnprivilegedRoleIsToldWhatItNeeds(t *testing.T) {
	t.Parallel()
	admin := pgtest.DSN(t)
	role, password := "role_"+strings.ToLower(rand.Text()), rand.Text()
	pgtest.Exec(t, admin, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`, role, password))
	t.Cleanup(func() { pgtest.Exec(t, admin, fmt.Sprintf(`DROP OWNED BY %s CASCADE; DROP ROLE %[1]s`, role)) })
	dsn := pgtest.With(pgtest.With(admin, "user", role), "password", password)

	for _, mend := range []struct{ hint, sql string }{
		{"CREATE EXTENSION vector", "CREATE EXTENSION vector"},
		{"GRANT CREATE ON SCHEMA public", "GRANT CREATE ON SCHEMA public TO " + role},
	} {
		err := openAndClose(t, dsn)
		wantCode(t, err, fault.StoreUnavailable)
		if hint := fault.From(err).Hint; !strings.Contains(hint, mend.hint) {
			t.Fatalf("hint %q does not say %q", hint, mend.hint)
		}
		pgtest.Exec(t, admin, mend.sql)
	}
	check(t, openAndClose(t, dsn))
}

func TestAFailedConnectionNeverShowsTheDSN(t *testing.T) {
	t.Parallel()
	password := rand.Text()
	for dsn, code := range map[string]fault.Code{
		"postgres://operator:" + password + "@127.0.0.1:1/app":     fault.StoreUnavailable,
		"host=127.0.0.1 port=1 user=operator password=" + password: fault.StoreUnavailable,
		"postgres://operator:" + password + "%zz@127.0.0.1:1/app":  fault.ConfigInvalid,
	} {
		err := openAndClose(t, dsn)
		wantCode(t, err, code)
		if text := err.Error() + fault.From(err).Hint; strings.Contains(text, password) || strings.Contains(text, "operator") {
			t.Errorf("the error shows the DSN: %s", text)
		}
	}
}
