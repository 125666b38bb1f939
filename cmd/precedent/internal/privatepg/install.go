package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/fault"
)

const (
	// A conda environment has its path built in, so it cannot be made aside and
	// renamed. This file is written last, and holds that path: an install that
	// lacks it, or has been moved since, is thrown away.
	completeMark = ".precedent-complete"
	// maxPrefix is the room that conda packages leave for that path.
	maxPrefix = 255
)

func (s *Server) installDir(major int) string { return s.path("install-" + strconv.Itoa(major)) }

// installed lists the folders where a finished install of ours has its programs.
func (s *Server) installed(major int) []string {
	prefix := s.installDir(major)
	builtIn, _ := os.ReadFile(filepath.Join(prefix, completeMark))
	then, thenErr := os.Stat(string(builtIn))
	now, nowErr := os.Stat(prefix)
	if thenErr != nil || nowErr != nil || !os.SameFile(then, now) {
		return nil
	}
	return programDirs(prefix)
}

func programDirs(prefix string) []string {
	return []string{filepath.Join(prefix, "bin"), filepath.Join(prefix, ".pixi", "envs", "default", "bin")}
}

// installer is a package manager that can install from conda-forge.
type installer struct{ name, path string }

// installers finds them in order of speed. A shell often knows one only as a
// function, and then a variable gives its path.
func installers() []installer {
	var found []installer
	for _, known := range [][2]string{{"micromamba", "MAMBA_EXE"}, {"mamba"}, {"pixi", "PIXI_EXE"}, {"conda", "CONDA_EXE"}} {
		path, err := exec.LookPath(known[0])
		if err != nil {
			path, err = exec.LookPath(os.Getenv(known[1]))
		}
		if err == nil {
			found = append(found, installer{known[0], path})
		}
	}
	return found
}

func (i installer) steps(prefix string, major int) [][]string {
	packages := []string{fmt.Sprintf("postgresql=%d.*", major), "pgvector>=0.8"}
	if i.name == "pixi" {
		return [][]string{
			{"init", "--channel", "conda-forge", prefix},
			append([]string{"add", "--manifest-path", filepath.Join(prefix, "pixi.toml")}, packages...),
		}
	}
	create := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	return [][]string{append(create, packages...)}
}

// install tries each installer in turn. hasData says that only this major
// version will do.
func (s *Server) install(ctx context.Context, major int, hasData bool, turn *os.File) (binaries, error) {
	cause := "no Postgres with pgvector 0.8 or later is installed"
	if hasData {
		cause = fmt.Sprintf("the data in %s needs Postgres %d with pgvector 0.8 or later, which is not installed", s.path("data"), major)
	}
	tools := installers()
	if len(s.installDir(major)) > maxPrefix {
		tools, cause = nil, cause+fmt.Sprintf("\nconda packages cannot be installed under a path of over %d bytes; a shorter PRECEDENT_HOME would do", maxPrefix)
	}
	for _, tool := range tools {
		s.notify(fmt.Sprintf("Installing Postgres %d and pgvector from conda-forge with %s. This is done once.", major, tool.name))
		pg, err := tool.install(ctx, s.installDir(major), major, turn)
		if err == nil {
			return pg, nil
		}
		if err := errors.Join(ctx.Err(), os.RemoveAll(s.installDir(major))); err != nil {
			return binaries{}, err
		}
		cause += fmt.Sprintf("\n%s could not install it: %v", tool.name, err)
	}
	release, _ := os.ReadFile("/etc/os-release")
	return binaries{}, fault.New(fault.StoreUnavailable, "%s", cause).
		WithHint("run: %s\nor set PRECEDENT_PG_DSN to a Postgres of your own", installLine(runtime.GOOS, string(release), major, os.Geteuid() == 0))
}

func (i installer) install(ctx context.Context, prefix string, major int, turn *os.File) (binaries, error) {
	if err := os.RemoveAll(prefix); err != nil {
		return binaries{}, err
	}
	for _, args := range i.steps(prefix, major) {
		cmd := interruptible(ctx, i.path, args...)
		// If we are killed, the installer keeps our turn until it has ended.
		cmd.Dir, cmd.ExtraFiles = filepath.Dir(prefix), []*os.File{turn}
		if output, err := cmd.CombinedOutput(); err != nil {
			return binaries{}, fmt.Errorf("%w\n%s", err, excerpt(output))
		}
	}
	pg, ok := firstFit(ctx, programDirs(prefix), major)
	if !ok {
		return pg, errors.New("what it installed does not run")
	}
	return pg, os.WriteFile(filepath.Join(prefix, completeMark), []byte(prefix), 0o600)
}

// excerpt keeps both ends, as installers give the cause first and advice last.
func excerpt(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if len(lines) > 8 {
		lines = slices.Replace(lines, 4, len(lines)-4, "...")
	}
	return strings.Join(lines, "\n")
}

// installLine is the command that gives this system what the server needs.
// Where the system's own packages are too old or lack pgvector, it installs
// micromamba or pixi, and the next start does the rest.
func installLine(goos, osRelease string, major int, root bool) string {
	var family []string
	for line := range strings.Lines(osRelease) {
		if key, value, _ := strings.Cut(line, "="); key == "ID" || key == "ID_LIKE" {
			family = append(family, strings.Fields(strings.Trim(value, "\"'\n"))...)
		}
	}
	line := "curl -fsSL https://pixi.sh/install.sh | sh"
	switch {
	case goos == "darwin":
		line = fmt.Sprintf("brew install postgresql@%d pgvector", major)
	case slices.Contains(family, "debian"), slices.Contains(family, "ubuntu"):
		// The script adds the PostgreSQL project's archive, which has every version.
		line = fmt.Sprintf("sudo apt-get install -y postgresql-common ca-certificates && sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y && "+
			"sudo apt-get install -y postgresql-%d postgresql-%[1]d-pgvector", major)
	case slices.Equal(family, []string{"fedora"}):
		line = "sudo dnf install -y micromamba"
	case slices.Contains(family, "arch"):
		line = "sudo pacman -S --needed pixi"
	case slices.Contains(family, "alpine"):
		// conda-forge builds for glibc only.
		line = fmt.Sprintf("sudo apk add postgresql%d postgresql-pgvector", major)
	}
	if root {
		return strings.ReplaceAll(line, "sudo ", "")
	}
	return line
}
