package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"precedent/internal/fault"
	"precedent/internal/testkit/pgtest"
)

// TestMain lets the test binary stand in for precedent, so that tests drive
// real processes without a second build.
func TestMain(m *testing.M) {
	if os.Getenv("PRECEDENT_TEST_AS_BINARY") != "" {
		main()
	}
	os.Exit(m.Run())
}

// localMemory is the config of memory with the built-in embedder.
const localMemory = "[embedding]\nenabled = true\nprovider = \"local\"\n"

// home is one user's set-up. Its processes see only env, so no ambient key
// reaches them, and a proxy on a closed port stops all but loopback traffic.
type home struct {
	t   *testing.T
	dir string // PRECEDENT_HOME, and the working folder
	env []string
	dsn string
}

// newHome has a config and a database of its own.
func newHome(t *testing.T, config string) *home {
	t.Helper()
	dsn := pgtest.DSN(t)
	h := newHomeWithoutDatabase(t, config)
	h.dsn = dsn
	h.env = append(h.env, "PRECEDENT_PG_DSN="+dsn)
	return h
}

// newHomeWithoutDatabase names a server that is not there.
func newHomeWithoutDatabase(t *testing.T, config string) *home {
	t.Helper()
	h := &home{t: t, dir: t.TempDir()}
	h.env = []string{
		"PRECEDENT_TEST_AS_BINARY=1", "PRECEDENT_HOME=" + h.dir, "HOME=" + h.dir, "PATH=" + os.Getenv("PATH"),
		"PRECEDENT_PG_DSN=postgres://127.0.0.1:1/none", "HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1",
		"GORACE=atexit_sleep_ms=0",
	}
	h.write("config.toml", config)
	return h
}

// write makes a file in the home, and returns its path.
func (h *home) write(name, content string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, name)
	check(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(h.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (h *home) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(h.t, err)
	// The race detector cannot see that a child's request follows what the test has just set
	// on a fake. It does order every write to a file before every later read from a socket.
	check(h.t, os.WriteFile(os.DevNull, []byte{0}, 0o600))
	cmd := exec.CommandContext(h.t.Context(), self, args...)
	cmd.Args[0], cmd.Dir, cmd.Env = "precedent", h.dir, h.env
	return cmd
}

type ran struct {
	stdout, stderr string
	status         int
}

// run runs a command to its end, whatever its exit status.
func (h *home) run(args ...string) ran {
	h.t.Helper()
	return h.pipe("", args...)
}

// pipe is run with text on standard input.
func (h *home) pipe(stdin string, args ...string) ran {
	h.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := h.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		check(h.t, err)
	}
	return ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ok runs a command that must succeed, and returns its standard output.
func (h *home) ok(args ...string) string {
	h.t.Helper()
	r := h.run(args...)
	if r.status != 0 {
		h.t.Fatalf("precedent %s: exit status %d\n%s%s", strings.Join(args, " "), r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// data runs a command that must succeed, and decodes its envelope's data.
func data[T any](h *home, args ...string) T {
	h.t.Helper()
	var reply struct{ Data T }
	check(h.t, json.Unmarshal([]byte(h.ok(append(args, "-o", "json")...)), &reply))
	return reply.Data
}

// fails runs a command that must end with the status and the code.
func (h *home) fails(status int, code fault.Code, args ...string) *fault.Error {
	h.t.Helper()
	r := h.run(append([]string{"-o", "json"}, args...)...)
	var reply struct{ Error *fault.Error }
	if json.Unmarshal([]byte(r.stdout), &reply) != nil || r.status != status || reply.Error == nil || reply.Error.Code != code {
		h.t.Fatalf("precedent %s: exit status %d, want %d and %s\n%s%s", strings.Join(args, " "), r.status, status, code, r.stdout, r.stderr)
	}
	return reply.Error
}

// process is a command that runs until it is signalled or the test ends.
type process struct {
	*exec.Cmd
	mu  sync.Mutex
	out bytes.Buffer
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(b)
}

// output is both streams so far.
func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

// start runs a command in the background, and waits until it prints ready.
func (h *home) start(ready string, args ...string) *process {
	h.t.Helper()
	p := &process{Cmd: h.command(args...)}
	p.Stdout, p.Stderr = p, p
	check(h.t, p.Start())
	h.t.Cleanup(func() {
		_ = p.Wait() // the test's context has killed it
		if strings.Contains(p.output(), "DATA RACE") || h.t.Failed() {
			h.t.Errorf("precedent %s printed:\n%s", strings.Join(args, " "), p.output())
		}
	})
	eventually(h.t, ready, func() bool { return strings.Contains(p.output(), ready) })
	return p
}

// pool connects to the home's database.
func (h *home) pool() *pgxpool.Pool {
	h.t.Helper()
	pool, err := pgxpool.New(h.t.Context(), h.dsn)
	check(h.t, err)
	h.t.Cleanup(pool.Close)
	return pool
}

// eventually waits for a condition. Its limit only ends a test that would hang.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("still waiting for: %s", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
