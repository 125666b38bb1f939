// Package rig runs the precedent binary for the benchmarks, each time with a
// home and a database of its own.
package rig

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/testkit/pgtest"
)

// Main runs a benchmark, whose first argument is the precedent binary, until it
// ends or is interrupted.
func Main(name string, run func(ctx context.Context, binary string, args []string) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := fmt.Errorf("give the path of the precedent binary, or run scripts/bench %s", name)
	if len(os.Args) > 1 {
		err = run(ctx, os.Args[1], os.Args[2:])
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench %s: %v\n", name, err)
		os.Exit(1)
	}
}

// Home is one installation of precedent.
type Home struct {
	Dir string // PRECEDENT_HOME
	DSN string
	// Env is all that the binary sees of an environment, so no key of the user's reaches it.
	Env []string

	binary, server, database string
}

// New makes a home with the given config.toml, and an empty database on the
// server that PRECEDENT_TEST_PG_DSN names.
func New(ctx context.Context, binary, config string) (*Home, error) {
	h := &Home{binary: binary, server: os.Getenv("PRECEDENT_TEST_PG_DSN"), database: "precedent_bench_" + strings.ToLower(rand.Text())}
	if h.server == "" {
		return nil, errors.New("PRECEDENT_TEST_PG_DSN is not set: run this through scripts/bench")
	}
	if err := h.administer(ctx, `CREATE DATABASE `+h.database); err != nil {
		return nil, err
	}
	var err error
	if h.Dir, err = os.MkdirTemp("", "precedent-bench-"); err == nil {
		err = os.WriteFile(h.Path("config.toml"), []byte(config), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.DSN = pgtest.With(h.server, "dbname", h.database)
	h.Env = []string{"PRECEDENT_HOME=" + h.Dir, "HOME=" + h.Dir, "PATH=" + os.Getenv("PATH"), "PRECEDENT_PG_DSN=" + h.DSN}
	return h, nil
}

// Close drops the database and removes the home, also after an interrupt.
func (h *Home) Close() error {
	return errors.Join(h.administer(context.Background(), `DROP DATABASE `+h.database+` WITH (FORCE)`), os.RemoveAll(h.Dir))
}

func (h *Home) administer(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, h.server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// Path names a file in the home.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// Command prepares a run of precedent in the home.
func (h *Home) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, h.binary, args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	return cmd
}

// Ran is a command that has ended, and what it cost. The costs leave out Postgres's.
type Ran struct {
	Stdout    []byte
	Wall, CPU time.Duration
	PeakBytes int64
}

// Run runs precedent to its end. It says what that cost even if the command failed.
func (h *Home) Run(ctx context.Context, args ...string) (Ran, error) {
	var stdout, stderr bytes.Buffer
	cmd := h.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Ran{}, err
	}
	peak := WatchPeak(cmd.Process.Pid)
	err := cmd.Wait()
	wall, state := time.Since(start), cmd.ProcessState
	ran := Ran{Stdout: stdout.Bytes(), Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakBytes: peak(state)}
	if err != nil {
		return ran, fmt.Errorf("precedent %s: %w\n%.2000s%.2000s", strings.Join(args, " "), err, &stderr, &stdout)
	}
	return ran, nil
}

// WatchPeak follows a process's peak of resident memory. On Linux its rusage
// will not do: that starts from the peak of the process that started it.
func WatchPeak(pid int) (stop func(*os.ProcessState) int64) {
	if runtime.GOOS != "linux" {
		return func(state *os.ProcessState) int64 { return int64(state.SysUsage().(*syscall.Rusage).Maxrss) }
	}
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		var kilobytes int64
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-done:
				result <- kilobytes << 10
				return
			case <-tick:
			}
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // gone once the process ends
			if _, peak, found := bytes.Cut(status, []byte("VmHWM:")); found {
				_, _ = fmt.Sscan(string(peak), &kilobytes)
			}
		}
	}()
	return func(*os.ProcessState) int64 {
		close(done)
		return <-result
	}
}

// Median runs precedent once to warm the caches, then n times, and returns the
// run whose time is in the middle.
func (h *Home) Median(ctx context.Context, n int, args ...string) (Ran, error) {
	runs := make([]Ran, n+1)
	for i := range runs {
		var err error
		if runs[i], err = h.Run(ctx, args...); err != nil {
			return Ran{}, err
		}
	}
	slices.SortFunc(runs[1:], func(a, b Ran) int { return int(a.Wall - b.Wall) })
	return runs[1+n/2], nil
}

// WriteRows writes a file of JSON lines.
func WriteRows(path string, count int, nth func(int) any) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for n := 0; n < count && err == nil; n++ {
		err = json.NewEncoder(out).Encode(nth(n))
	}
	return errors.Join(err, out.Flush(), file.Close())
}
