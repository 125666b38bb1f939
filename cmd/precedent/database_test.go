package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
)

// throughPgBouncer starts PgBouncer in transaction mode before a database, and returns its DSN.
// It has three connections, taken in turn, so that no client keeps its session.
func throughPgBouncer(t *testing.T, dsn string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("needs pgbouncer, which .ci/run installs")
		}
	}
	server, err := pgx.ParseConfig(dsn)
	check(t, err)
	// Under root PgBouncer runs as nobody, who may not reach the server's socket.
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = relay.Close() })
	go pgtest.Relay(relay, dsn)
	dir, err := os.MkdirTemp("", "pgbouncer")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o777))
	target := fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s user=%s", relay.Addr().(*net.TCPAddr).Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	config := filepath.Join(dir, "pgbouncer.ini")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\nshop = %s\n[pgbouncer]\nunix_socket_dir = %s\nlisten_port = 6432\n"+
		"auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n", target, dir), 0o600))
	p := &process{Cmd: exec.CommandContext(t.Context(), program, config)}
	if os.Getuid() == 0 {
		check(t, os.Chmod(config, 0o644))
		p.Args = append(p.Args, "--user", "nobody")
	}
	p.Stdout, p.Stderr = p, p
	check(t, p.Start())
	t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it
	eventually(t, "PgBouncer", func() bool {
		return strings.Contains(p.output(), "process up") || strings.Contains(p.output(), "FATAL")
	})
	return "postgres:///shop?port=6432&user=anyone&host=" + dir
}

func TestTheMainJobPassesThroughPgBouncer(t *testing.T) {
	t.Parallel()
	for name, parameters := range map[string]string{"by commands": "", "by a worker": "&default_query_exec_mode=exec"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, noCeiling)
			r.env = append(r.env, "PRECEDENT_PG_DSN="+throughPgBouncer(t, r.dsn)+parameters)
			if name == "by a worker" {
				r.worker()
			}
			if out := r.ok("doctor"); !strings.Contains(out, "through a pooler") {
				t.Errorf("doctor printed:\n%s", out)
			}
			r.ok("backfill", "--repo", "acme/shop")
			r.importNotes(100, 103)
			r.write("shop/total.go", "package shop\n\nfunc Total() int { return 1 }\n")
			r.ok("index", "shop", "--repo", "acme/shop")
			r.ai.Script(fakeopenai.Review("Leaks.", leakFinding("gateway.go")))
			r.ok("review", "--pr", "acme/shop#1", "--post")
			r.awaitIdle()
			r.wantLedgerRecalled()
			found := r.ok("search", "--repo", "acme/shop", "Total")
			purged := data[pipeline.PurgeResult](r.home, "purge", "--repo", "acme/shop", "--yes")
			if len(r.shop.Comments(1)) != 1 || !strings.Contains(found, "total.go") || purged.Vectors != crashNotes+3+1 {
				t.Errorf("%d comments were posted, the purge took %+v, and the search found:\n%s", len(r.shop.Comments(1)), purged.Purged, found)
			}
			r.want(`SELECT count(*) FROM river_job WHERE errors IS NOT NULL`, "0")
		})
	}
}

func TestALimitOfTheDatabaseFailsAnImportByNameUntilItIsLifted(t *testing.T) {
	t.Parallel()
	for cause, trouble := range map[string]string{
		"no space left":     `RAISE disk_full`,
		"statement_timeout": `PERFORM pg_sleep(60)`,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, noCeiling)
			r.ok("status")
			pgtest.Exec(t, r.dsn, `
				CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+trouble+`; END $$;
				CREATE TRIGGER trouble BEFORE INSERT ON occurrences EXECUTE FUNCTION trouble()`)
			r.env = append(r.env, "PRECEDENT_PG_DSN="+pgtest.With(r.dsn, "statement_timeout", "2s"))
			history := r.write("history.jsonl", `{"repo":"acme/shop","id":"7","file":"a.go","quoted_code":"total := a * b","rationale":"This rounds twice."}`)
			if why := r.fails(exitFailed, fault.StoreLimit, "backfill", "--from", history); !strings.Contains(why.Message, cause) || why.Hint == "" {
				t.Errorf("got %+v", why)
			}
			pgtest.Exec(t, r.dsn, `DROP TRIGGER trouble ON occurrences`)
			r.ok("jobs", "retry", "1")
			r.want(threadIDs, "7")
		})
	}
}

func TestAMistypedRepoIsNamedAndLeavesNoPhantom(t *testing.T) {
	t.Parallel()
	h := newLedgerHome(t)
	change := h.write("change.diff", leakyDiff("gateway.go"))
	for _, command := range []string{"recall", "review", "review", "recall"} {
		for name, said := range map[string]bool{"acme/shpo": true, "acme-inc/shop": true, "acme/shop": false} {
			out := h.ok(command, "--repo", name, "--diff", change)
			if strings.Contains(out, "nothing is stored for "+name) != said || strings.Contains(out, "did you mean acme/shop?") != said {
				t.Errorf("%s of %s printed:\n%s", command, name, out)
			}
		}
	}
	if repos := data[pipeline.Status](h, "status").Repos; len(repos) != 1 {
		t.Errorf("the known repos are %+v", repos)
	}
	if purged := data[pipeline.PurgeResult](h, "purge", "--repo", "acme/shpo", "--yes"); purged.Reviews != 2 {
		t.Errorf("the purge took %+v", purged)
	}
}
