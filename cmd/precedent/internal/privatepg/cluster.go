package privatepg

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"precedent/internal/fault"
)

const (
	role     = "precedent"
	database = "postgres"
)

const settingsFile = "precedent.conf"

const settings = `# precedent writes this file at every start. ALTER SYSTEM overrides it.

# No TCP, and a socket in this folder, which only its owner can enter.
listen_addresses = ''
port = ` + port + `
unix_socket_directories = '.'
unix_socket_permissions = 0700

# Durability keeps its defaults. Queries are short, so compiling them only costs.
max_connections = 200
shared_buffers = 256MB
work_mem = 16MB
maintenance_work_mem = 256MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
# A parallel index build needs more shared memory than a container has.
max_parallel_maintenance_workers = 0

# A statement's error can quote its values, and the log would outlast a purge.
# For the log, the level "log" ranks above "error".
log_min_messages = log
log_min_error_statement = panic
log_error_verbosity = terse
log_parameter_max_length = 0
log_checkpoints = off
`

// clusterVersion is the major version that made the data, or 0 if there is none.
func (s *Server) clusterVersion() (int, error) {
	if entries, err := os.ReadDir(s.path("data")); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	text, _ := os.ReadFile(s.path("data", "PG_VERSION"))
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fault.New(fault.StoreUnavailable, "%s is damaged: its PG_VERSION file cannot be read", s.path("data")).
			WithHint("restore the folder from a backup, or move it away to start afresh; nothing was changed")
	}
	return major, nil
}

// prepareCluster leaves a cluster that is fit to start. No server may be alive.
func (s *Server) prepareCluster(ctx context.Context, pg binaries, owner *account, turn *os.File) error {
	major, err := s.clusterVersion()
	if err == nil && major == 0 {
		err = s.createCluster(ctx, pg, owner, turn)
	}
	if err != nil {
		return err
	}
	// Postgres would refuse to start if these named a process that exists, and
	// after a restart of the machine they can name any.
	for _, stale := range []string{"postmaster.pid", socketName + ".lock"} {
		if err := os.RemoveAll(s.path("data", stale)); err != nil {
			return err
		}
	}
	// A copy or a restore may have lost the mode and the owner.
	return errors.Join(
		os.Chmod(s.path("data"), 0o700),
		owner.take(s.path("data")),
		os.WriteFile(s.path("data", settingsFile), []byte(settings), 0o600),
		owner.take(s.path("data", settingsFile)),
	)
}

// createCluster works aside and renames, so that "data" is whole or absent.
func (s *Server) createCluster(ctx context.Context, pg binaries, owner *account, turn *os.File) error {
	draft := s.path("data.new")
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), owner.take(draft)); err != nil {
		return err
	}
	cmd := pg.command(ctx, "initdb", "-D", draft, "--username="+role, "--auth-local=trust", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C")
	cmd.Args = append(cmd.Args, unicodeCase(pg.major)...)
	var output bytes.Buffer
	// If we are killed, initdb keeps our turn until it has ended.
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{turn}
	if err := owner.start(cmd); err != nil {
		return err
	}
	if err := cmd.Wait(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return errors.New("initdb failed:\n" + lastLines(output.Bytes()))
	}
	conf, err := os.OpenFile(filepath.Join(draft, "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString("include '" + settingsFile + "'\n")
	if err := errors.Join(err, conf.Sync(), conf.Close()); err != nil {
		return err
	}
	// Unlike os.Rename, this replaces an empty folder.
	if err := syscall.Rename(draft, s.path("data")); err != nil {
		return &os.PathError{Op: "rename", Path: draft, Err: err}
	}
	parent, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// unicodeCase keeps byte order, which no upgrade of the system can change
// under an index, but lets lower() and ILIKE know letters beyond ASCII.
func unicodeCase(major int) []string {
	switch {
	case major >= 17:
		return []string{"--locale-provider=builtin", "--builtin-locale=C.UTF-8"}
	case runtime.GOOS == "darwin":
		return []string{"--lc-ctype=en_US.UTF-8"}
	}
	return []string{"--lc-ctype=C.UTF-8"}
}
