package privatepg

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/fault"
)

// bareMachine has no Postgres and no installer, until a test puts them in bin.
func bareMachine(t *testing.T) (s *Server, bin string) {
	t.Helper()
	bin = t.TempDir()
	for _, tool := range []string{"mkdir", "cp"} {
		path, err := exec.LookPath(tool)
		check(t, err)
		check(t, os.Symlink(path, filepath.Join(bin, tool)))
	}
	for _, name := range []string{"MAMBA_EXE", "PIXI_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
	}
	t.Setenv("PATH", bin)
	s = &Server{dir: t.TempDir(), notify: func(string) {}}
	return s, bin
}

// fakePostgres lays out programs that only know their version.
func fakePostgres(t *testing.T, prefix string, major int, pgvector string) string {
	t.Helper()
	write(t, filepath.Join(prefix, "bin", "postgres"), fmt.Sprintf("#!/bin/sh\necho 'postgres (PostgreSQL) %d.4 (Debian)'\n", major))
	write(t, filepath.Join(prefix, "bin", "initdb"), "#!/bin/sh\n")
	if pgvector != "" {
		write(t, filepath.Join(prefix, "share", "extension", "vector.control"), "comment = 'vectors'\ndefault_version = '"+pgvector+"'\n")
	}
	return prefix
}

func TestInstalledBinariesNeedPgvectorAndTheClustersVersion(t *testing.T) {
	s, bin := bareMachine(t)
	system := t.TempDir()
	s.places = []string{filepath.Join(system, "*", "bin")}
	for major, pgvector := range map[int]string{14: "0.8.0", 15: "0.8.0", 16: "0.10.1", 17: "0.7.4", 18: ""} {
		fakePostgres(t, filepath.Join(system, fmt.Sprint(major)), major, pgvector)
	}
	check(t, os.Symlink(filepath.Join(system, "18", "bin", "postgres"), filepath.Join(bin, "postgres")))
	if pg, err := s.binaries(t.Context(), nil); pg.major != 16 || err != nil {
		t.Errorf("new cluster: got %+v, %v", pg, err)
	}
	write(t, s.path("data", "PG_VERSION"), "15\n")
	if pg, err := s.binaries(t.Context(), nil); pg.major != 15 || err != nil {
		t.Errorf("old cluster: got %+v, %v", pg, err)
	}
	for version, want := range map[string]string{"17\n": "needs Postgres 17", "": "is damaged"} {
		write(t, s.path("data", "PG_VERSION"), version)
		_, err := s.Start(t.Context())
		if !fault.Is(err, fault.StoreUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("version %q: got %v", version, err)
		}
		if kept, err := os.ReadFile(s.path("data", "PG_VERSION")); string(kept) != version || err != nil {
			t.Errorf("the data was touched: %q, %v", kept, err)
		}
	}
}

func TestInstall(t *testing.T) {
	s, bin := bareMachine(t)
	_, err := s.binaries(t.Context(), nil)
	if !fault.Is(err, fault.StoreUnavailable) || !strings.HasPrefix(fault.From(err).Hint, "run: ") {
		t.Fatalf("with no installer: %v", err)
	}

	write(t, filepath.Join(bin, "micromamba"), "#!/bin/sh\nmkdir \"$5\"; echo 'no route to the channel'; for n in 1 2 3 4 5 6 7 8 9; do echo advice; done; exit 1\n")
	if _, err := s.binaries(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no route to the channel") {
		t.Fatalf("with a failing installer: %v", err)
	}

	// The next installer is tried, for the cluster's version, over an install
	// that looks whole but was never finished.
	write(t, s.path("data", "PG_VERSION"), "17\n")
	fakePostgres(t, s.installDir(17), 17, "0.8.1")
	calls := filepath.Join(bin, "calls")
	write(t, filepath.Join(bin, "conda"), fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'; cp -R '%s' \"$5\"\n", calls, fakePostgres(t, t.TempDir(), 17, "0.8.1")))
	for range 2 {
		if pg, err := s.binaries(t.Context(), nil); pg.major != 17 || err != nil {
			t.Fatalf("got %+v, %v", pg, err)
		}
	}
	want := "create --yes --quiet --prefix " + s.installDir(17) + " --override-channels --channel conda-forge postgresql=17.* pgvector>=0.8\n"
	if got, _ := os.ReadFile(calls); string(got) != want {
		t.Errorf("want one call:\n got %s\nwant %s", got, want)
	}

	// Programs that were moved would look for their files in the old place.
	moved := filepath.Join(t.TempDir(), "moved")
	check(t, os.Rename(s.dir, moved))
	s.dir = moved
	_, err = s.binaries(t.Context(), nil)
	if got, _ := os.ReadFile(calls); err != nil || !strings.Contains(string(got), moved) {
		t.Errorf("not installed again after a move: %v\n%s", err, got)
	}

	s.dir = filepath.Join(moved, strings.Repeat("long", 60))
	if _, err := s.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "a shorter PRECEDENT_HOME") {
		t.Errorf("under a path too long for conda: %v", err)
	}
}

func TestInstallLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ goos, release, want string }{
		{"darwin", "", "brew install postgresql@17 pgvector"},
		{"linux", "NAME=\"Debian\"\nID=debian\n", "sudo apt-get install -y postgresql-17 postgresql-17-pgvector"},
		{"linux", "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", "postgresql-17-pgvector"},
		{"linux", "ID=fedora\n", "sudo dnf install"},
		{"linux", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", "pixi.sh"},
		{"linux", "ID=alpine", "sudo apk add postgresql17 "},
	} {
		if got := installLine(c.goos, c.release, 17, false); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
		if got := installLine(c.goos, c.release, 17, true); strings.Contains(got, "sudo") {
			t.Errorf("%+v, as root: got %s", c, got)
		}
	}
}
