package main

import (
	"crypto/rand"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
	"precedent/store"
)

func TestDBNeverPrintsTheUsersDSN(t *testing.T) {
	t.Parallel()
	password := rand.Text()
	dsn := "postgres://role:" + password + "@127.0.0.1:1/theirs"
	inEnvironment, inFile := newHomeWithoutDatabase(t, ""), newHomeWithoutDatabase(t, "[store]\ndsn = '"+dsn+"'")
	inEnvironment.env = append(inEnvironment.env, "PRECEDENT_PG_DSN="+dsn)
	inFile.env = append(inFile.env, "PRECEDENT_PG_DSN=")
	for _, h := range []*home{inEnvironment, inFile} {
		for _, command := range []string{"db dsn", "db start -o json", "db migrate", "doctor", "doctor -o json"} {
			r := h.run(append(strings.Fields(command), "--verbose")...)
			if out := r.stdout + r.stderr; r.status == 0 || strings.Contains(out, password) || strings.Contains(out, "theirs") {
				t.Errorf("%s: exit status %d\n%s", command, r.status, out)
			}
		}
	}
}

func TestDBStopNeedsNoSoundConfig(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "colour = true")
	h.fails(exitUsage, fault.ConfigInvalid, "db", "start")
	if stopped, told := data[map[string]bool](h, "db", "stop")["stopped"]; stopped || !told {
		t.Errorf("stopped: %v, told: %v", stopped, told)
	}
}

func TestDBMigrate(t *testing.T) {
	t.Parallel()
	h := newHome(t, "")
	got := data[map[string]int64](h, "db", "migrate")["schema_version"]
	applied := pgtest.Value[int64](t, h.pool(), `SELECT max(version_id) FROM precedent_migrations`)
	if got != applied || got != store.SchemaVersion() {
		t.Errorf("reported %d, applied %d", got, applied)
	}
}
