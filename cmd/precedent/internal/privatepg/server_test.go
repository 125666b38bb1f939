package privatepg

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

// realServer runs on the machine's own binaries, below a folder that only its
// owner may enter.
func realServer(t testing.TB, name string) *Server {
	t.Helper()
	if os.Getenv("PRECEDENT_TEST_PG_DSN") == "" {
		t.Skip("database test: run scripts/test")
	}
	home, err := os.MkdirTemp("", "pg")
	check(t, err)
	s := New(filepath.Join(home, name), func(message string) { t.Errorf("unexpected: %s", message) })
	t.Cleanup(func() {
		_, err := s.Stop(context.Background())
		check(t, err)
		check(t, os.RemoveAll(home))
	})
	if _, ok := firstFit(t.Context(), s.searchPath(defaultMajor), 0); !ok {
		t.Skip("needs the programs of Postgres and pgvector on this machine")
	}
	return s
}

func start(t testing.TB, s *Server) string {
	t.Helper()
	dsn, err := s.Start(t.Context())
	check(t, err)
	return dsn
}

func ask(t *testing.T, dsn, sql string) (answer string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	check(t, err)
	check(t, conn.QueryRow(t.Context(), sql).Scan(&answer))
	check(t, conn.Close(t.Context()))
	return answer
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o700))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestColdStartsAtOnceShareOnePrivateServer(t *testing.T) {
	t.Parallel()
	s := realServer(t, "home")
	write(t, s.path("data.new", "PG_VERSION"), "left by a crash in initdb")
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			_, err := s.Start(t.Context())
			return err
		})
	}
	check(t, group.Wait())

	dsn := start(t, s)
	pgtest.Exec(t, dsn, `CREATE EXTENSION vector`)
	const probe = `SELECT concat_ws('|', current_setting('listen_addresses'), current_setting('fsync'),
		current_setting('synchronous_commit'), current_setting('jit'), lower('É'))`
	if got := ask(t, dsn, probe); got != "|on|on|off|é" {
		t.Errorf("settings: %s", got)
	}
	for _, path := range []string{filepath.Dir(filepath.Dir(s.dir)), s.dir, s.path("data"), s.path("data", socketName)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}

	conn, err := pgx.Connect(t.Context(), dsn)
	check(t, err)
	if _, err := conn.Exec(t.Context(), `SELECT 'private source'::int`); err == nil {
		t.Error("the statement should fail")
	}
	// The open connection does not hold up a stop.
	for _, want := range []bool{true, false} {
		if stopped, err := s.Stop(t.Context()); stopped != want || err != nil {
			t.Errorf("stopped: %v, %v; want %v", stopped, err, want)
		}
	}
	log, err := os.ReadFile(s.path("server.log"))
	check(t, err)
	if strings.Count(string(log), "starting PostgreSQL") != 1 || strings.Contains(string(log), "private source") {
		t.Errorf("want one start and no statement in the log:\n%s", log)
	}
}

func TestCrashUnderAnAwkwardPathLosesNothing(t *testing.T) {
	t.Parallel()
	s := realServer(t, "Zoë's files, old & new/"+strings.Repeat("long", 40))
	dsn := start(t, s)
	pgtest.Exec(t, dsn, `CREATE TABLE kept AS SELECT 'row' AS value`)

	// A sweep of the temporary folder takes the link, but needs no restart.
	pid, _ := s.postmaster()
	s.removeLinks()
	ask(t, start(t, s), `SELECT value FROM kept`)
	if now, _ := s.postmaster(); now != pid {
		t.Errorf("restarted as %d, was %d", now, pid)
	}

	check(t, syscall.Kill(pid, syscall.SIGKILL))
	gone, err := waitForLock(t.Context(), s.path("server.lock"))
	check(t, err)
	release(gone)

	// After a restart of the machine, another process has the old id.
	stranger := exec.CommandContext(t.Context(), "sleep", "600")
	stranger.SysProcAttr = &syscall.SysProcAttr{}
	owner, err := s.account()
	check(t, err)
	check(t, owner.start(stranger))
	for _, name := range []string{"postmaster.pid", socketName + ".lock"} {
		stale, err := os.ReadFile(s.path("data", name))
		check(t, err)
		write(t, s.path("data", name), strings.Replace(string(stale), strconv.Itoa(pid), strconv.Itoa(stranger.Process.Pid), 1))
	}
	if stopped, err := s.Stop(t.Context()); stopped || err != nil {
		t.Errorf("stopping a dead server: %v, %v", stopped, err)
	}
	if again := start(t, s); again != dsn || ask(t, again, `SELECT value FROM kept`) != "row" {
		t.Errorf("after the crash: %s, was %s", again, dsn)
	}
	check(t, stranger.Process.Kill())
	if err := stranger.Wait(); !strings.Contains(err.Error(), "killed") {
		t.Errorf("the stranger was signalled: %v", err)
	}

	// A server that cannot start says why.
	_, err = s.Stop(t.Context())
	check(t, err)
	write(t, s.path("data", "postgresql.auto.conf"), "work_mem = plenty\n")
	if _, err := s.Start(t.Context()); !fault.Is(err, fault.StoreUnavailable) || !strings.Contains(err.Error(), "work_mem") {
		t.Errorf("broken setting: %v", err)
	}
}

func TestStopBeforeAnyStartCreatesNothing(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	stopped, err := New(home, nil).Stop(t.Context())
	if made, _ := os.ReadDir(home); stopped || err != nil || len(made) > 0 {
		t.Errorf("got %v, %v, %v", stopped, err, made)
	}
}

func TestLinkFolderMustBePrivate(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	own, open, link := filepath.Join(temp, "own"), filepath.Join(temp, "open"), filepath.Join(temp, "link")
	check(t, os.Mkdir(open, 0o700))
	check(t, os.Chmod(open, 0o777))
	check(t, os.Symlink(own, link))
	for _, dir := range []string{own, open, link} {
		if got := ownFolder(dir); got != (dir == own) {
			t.Errorf("%s: got %v", dir, got)
		}
	}
}

func BenchmarkWarmStart(b *testing.B) {
	s := realServer(b, "home")
	start(b, s)
	for b.Loop() {
		start(b, s)
	}
}
