// Package privatepg runs a Postgres of the user's own, on a Unix socket that
// only they can reach. It outlives the command that started it.
//
// Two file locks keep order, and the kernel frees both after any crash.
// start.lock is held by whoever installs, creates, starts or stops. server.lock
// is inherited by every process of the server, so that, unlike a process id, it
// tells for certain whether one is left.
package privatepg

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"precedent/internal/fault"
	"precedent/internal/retry"
)

const (
	// Recovery after a crash, or a last checkpoint, may have gigabytes to write.
	settleTimeout = 5 * time.Minute
	pollInterval  = 10 * time.Millisecond
)

// Server is the private Postgres of one data folder.
type Server struct {
	dir string
	// notify tells the user of a step that will keep them waiting.
	notify func(message string)
	// places are globs of the folders where Postgres may be, beside PATH.
	places []string
}

// New returns the server of dataDir, which must be absolute. It touches nothing.
func New(dataDir string, notify func(message string)) *Server {
	return &Server{dir: filepath.Join(dataDir, "postgres"), notify: notify, places: usualPlaces()}
}

// Dir holds the cluster, its log and any binaries that were installed for it.
func (s *Server) Dir() string { return s.dir }

func (s *Server) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// Start returns the DSN of the server, once it has done whatever it takes to
// have it running. Every command calls it, so with the server up it only reads
// one file and dials the socket.
func (s *Server) Start(ctx context.Context) (string, error) {
	host, err := s.socketDir()
	if err == nil && !s.ready(host) {
		err = s.coldStart(ctx, host)
	}
	if err != nil {
		return "", s.explain(err)
	}
	return "postgres:///" + database + "?host=" + host + "&port=" + port + "&user=" + role + "&sslmode=disable", nil
}

// ready reports whether the server accepts queries.
func (s *Server) ready(host string) bool {
	if _, status := s.postmaster(); status != "ready" {
		return false
	}
	conn, err := net.Dial("unix", filepath.Join(host, socketName))
	return err == nil && conn.Close() == nil
}

// postmaster reads the server's pid file, which a crash leaves behind.
func (s *Server) postmaster() (pid int, status string) {
	const statusLine = 7
	data, _ := os.ReadFile(s.path("data", "postmaster.pid"))
	lines := strings.Split(string(data), "\n")
	if len(lines) > statusLine {
		status = strings.TrimSpace(lines[statusLine])
	}
	pid, _ = strconv.Atoi(lines[0])
	return pid, status
}

func (s *Server) coldStart(ctx context.Context, host string) error {
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	turn, err := waitForLock(ctx, s.path("start.lock"))
	if err != nil {
		return err
	}
	defer release(turn)

	// An earlier server may still be on its way up, or down.
	var alive *os.File
	err = settle(ctx, func() (done bool, err error) {
		if s.ready(host) {
			return true, nil
		}
		alive, err = tryLock(s.path("server.lock"))
		return alive != nil, err
	})
	if alive == nil {
		return err
	}
	defer release(alive)

	pg, err := s.binaries(ctx, turn)
	if err != nil {
		return err
	}
	owner, err := s.account()
	if err != nil {
		return err
	}
	if err := s.prepareCluster(ctx, pg, owner, turn); err != nil {
		return err
	}
	return s.launch(ctx, pg, owner, alive, host)
}

// launch starts the server, hands it the lock, and waits until it is ready.
func (s *Server) launch(ctx context.Context, pg binaries, owner *account, alive *os.File, host string) error {
	log, err := os.OpenFile(s.path("server.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := pg.command(context.WithoutCancel(ctx), "postgres", "-D", s.path("data"))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{alive}
	// In a session of its own, Ctrl-C at our terminal does not reach it.
	cmd.SysProcAttr.Setsid = true
	if err := owner.start(cmd); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	return settle(ctx, func() (bool, error) {
		select {
		case <-exited:
			said, _ := os.ReadFile(log.Name())
			return false, fault.New(fault.StoreUnavailable, "the private Postgres did not start:\n%s", lastLines(said)).
				WithHint("its log is %s", log.Name())
		default:
			return s.ready(host), nil
		}
	})
}

// Stop shuts the server down cleanly, and reports whether it was running.
func (s *Server) Stop(ctx context.Context) (bool, error) {
	turn, err := waitForLock(ctx, s.path("start.lock"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, s.explain(err)
	}
	defer release(turn)
	signalled := false
	err = settle(ctx, func() (bool, error) {
		// With the lock free, the pid file may name a stranger by now.
		if alive, err := tryLock(s.path("server.lock")); alive != nil || err != nil {
			release(alive)
			return true, err
		}
		if pid, _ := s.postmaster(); pid > 1 && !signalled {
			signalled = true
			// SIGINT is the fast shutdown: it does not wait for clients.
			if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
				return false, err
			}
		}
		return false, nil
	})
	if err != nil {
		return false, s.explain(err)
	}
	s.removeLinks()
	return signalled, nil
}

var errUnsettled = errors.New("it is still starting or stopping after " + settleTimeout.String())

// settle waits for the server to reach a state.
func settle(ctx context.Context, reached func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, settleTimeout, errUnsettled)
	defer cancel()
	return poll(ctx, reached)
}

func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if retry.Sleep(ctx, pollInterval) != nil {
			return context.Cause(ctx)
		}
	}
}

// explain types the errors of the operating system.
func (s *Server) explain(err error) error {
	if fault.From(err).Code != fault.Internal {
		return err
	}
	return fault.New(fault.StoreUnavailable, "the private Postgres cannot be used: %v", err).WithCause(err).
		WithHint("check that %s is yours and has room; or set PRECEDENT_HOME to another folder, or PRECEDENT_PG_DSN to a Postgres of your own", s.dir)
}

// lastLines is where a program says why it failed.
func lastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-6):], "\n")
}
