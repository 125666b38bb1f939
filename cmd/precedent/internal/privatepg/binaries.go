package privatepg

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	oldestMajor  = 15
	defaultMajor = 18
)

// binaries is a folder of Postgres programs that have a recent pgvector.
type binaries struct {
	dir   string
	major int
}

// usualPlaces are where package managers put Postgres without adding it to PATH.
func usualPlaces() []string {
	places := []string{
		"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
		"/usr/pgsql-*/bin",                  // Red Hat and its kin
		"/usr/libexec/postgresql*",          // Alpine
		"/opt/homebrew/opt/postgresql*/bin", // Homebrew
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
		"/usr/local/pgsql/bin", // built from source
		"/opt/conda/bin",
	}
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		places = append(places, filepath.Join(prefix, "bin"))
	}
	if home := os.Getenv("HOME"); home != "" {
		for _, conda := range []string{"miniforge3", "miniconda3", "anaconda3", "micromamba", ".pixi/envs/postgresql"} {
			places = append(places, filepath.Join(home, conda, "bin"))
		}
	}
	return places
}

// binaries finds or installs a Postgres that can run the cluster. Only the
// major version that made a cluster can read it.
func (s *Server) binaries(ctx context.Context, turn *os.File) (binaries, error) {
	made, err := s.clusterVersion()
	if err != nil {
		return binaries{}, err
	}
	major := cmp.Or(made, defaultMajor)
	if pg, ok := firstFit(ctx, s.searchPath(major), made); ok {
		return pg, nil
	}
	// A probe that was interrupted proves nothing missing.
	if err := ctx.Err(); err != nil {
		return binaries{}, err
	}
	return s.install(ctx, major, made != 0, turn)
}

// searchPath lists the folders that may hold Postgres, best first.
func (s *Server) searchPath(major int) []string {
	folders := append(s.installed(major), filepath.SplitList(os.Getenv("PATH"))...)
	for _, place := range s.places {
		matches, _ := filepath.Glob(place)
		slices.Reverse(matches) // newest first
		folders = append(folders, matches...)
	}
	return folders
}

// firstFit takes any supported version if major is 0.
func firstFit(ctx context.Context, folders []string, major int) (binaries, bool) {
	for _, folder := range folders {
		// Homebrew and others put links on PATH, away from the other files.
		server, err := filepath.EvalSymlinks(filepath.Join(folder, "postgres"))
		if err != nil || !filepath.IsAbs(folder) {
			continue
		}
		pg := binaries{dir: filepath.Dir(server)}
		if _, err := os.Stat(filepath.Join(pg.dir, "initdb")); err != nil || !pg.hasVector(ctx) {
			continue
		}
		version, _ := pg.command(ctx, "postgres", "--version").Output()
		_, _ = fmt.Sscanf(string(version), "postgres (PostgreSQL) %d", &pg.major) // else it stays 0
		if pg.major >= oldestMajor && (major == 0 || pg.major == major) {
			return pg, true
		}
	}
	return binaries{}, false
}

// hasVector looks for pgvector 0.8 or later.
func (pg binaries) hasVector(ctx context.Context) bool {
	// Some systems ship pg_config only with the development files.
	shares := []string{"../share", "../share/postgresql", "../share/pgsql"}
	for i, share := range shares {
		shares[i] = filepath.Join(pg.dir, share)
	}
	if share, err := pg.command(ctx, "pg_config", "--sharedir").Output(); err == nil {
		shares = append(shares, strings.TrimSpace(string(share)))
	}
	return slices.ContainsFunc(shares, func(share string) bool {
		control, _ := os.ReadFile(filepath.Join(share, "extension", "vector.control"))
		_, version, _ := strings.Cut(string(control), "default_version")
		var major, minor int
		_, err := fmt.Sscanf(strings.TrimLeft(version, " ='"), "%d.%d", &major, &minor)
		return err == nil && (major > 0 || minor >= 8)
	})
}

// command runs a program with almost none of our environment: the server lives
// long, and must hold no key and obey no PGDATA or PGPORT.
func (pg binaries) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := interruptible(ctx, filepath.Join(pg.dir, name), args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	return cmd
}

// interruptible asks a program to stop when ctx ends, so that it can end its
// own children, before it is killed.
func interruptible(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
