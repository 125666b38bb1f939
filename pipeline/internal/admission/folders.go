package admission

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"precedent/internal/config"
	"precedent/internal/fault"
)

const (
	// evalFolder, beside config.toml, holds each evaluation under its repo's name and its time.
	evalFolder = "eval"
	// EvidenceName is the name of the evidence in an evaluation's folder.
	EvidenceName = "evidence.json"
)

// PrepareFolder never returns the folder of the evidence that a manifest
// relies on: writing there would withdraw the admission.
func PrepareFolder(cfg *config.Config, out, repo string) (string, error) {
	if out == "" {
		return newFolder(filepath.Join(cfg.Path(evalFolder), repo, time.Now().UTC().Format("20060102-150405")))
	}
	inUse := cfg.Path(cfg.Indexing.Evidence)
	if _, err := os.Lstat(inUse); err == nil && cfg.Indexing.Manifest != "" && samePlace(filepath.Join(out, EvidenceName), inUse) {
		return "", fault.New(fault.Usage, "%s holds the evidence that indexing.evidence names, and replacing it would withdraw admission", out).
			WithHint("give --out another folder, or leave it out")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return "", CannotWrite(err)
	}
	trial, err := os.CreateTemp(out, ".precedent-*")
	if err == nil {
		err = errors.Join(trial.Close(), os.Remove(trial.Name()))
	}
	if err != nil {
		return "", CannotWrite(err)
	}
	return filepath.Abs(out)
}

func newFolder(name string) (string, error) {
	err := os.MkdirAll(filepath.Dir(name), 0o755)
	for path, n := name, 2; err == nil; path, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err = os.Mkdir(path, 0o755); err == nil {
			return filepath.Abs(path)
		} else if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return "", CannotWrite(err)
}

// EvidenceToDraft returns the named file or, given "", the newest evidence.
func EvidenceToDraft(cfg *config.Config, named string) (string, error) {
	if named != "" {
		return filepath.Abs(named)
	}
	// Walked as a file system, since the folder's own name may hold a glob's syntax.
	candidates, _ := doublestar.Glob(os.DirFS(cfg.Path(evalFolder)), "*/*/*/**/"+EvidenceName)
	for i, name := range candidates {
		candidates[i] = filepath.Join(cfg.Path(evalFolder), name)
	}
	var newest time.Time
	for _, path := range append(candidates, cfg.Path(cfg.Indexing.Evidence)) {
		if info, err := os.Lstat(path); err == nil && !info.ModTime().Before(newest) {
			named, newest = path, info.ModTime()
		}
	}
	if named == "" {
		return "", fault.New(fault.EvidenceInvalid, "there is no evidence to draft a manifest from").
			WithHint("run `precedent eval --repo REPO`; or set indexing.admission = %q to rely on the catalog's ceilings alone", config.AdmitByBudget)
	}
	return filepath.Abs(named)
}

// WriteDraft overwrites nothing, and never takes the name that the config
// gives: a draft there would be admitted with nobody having read it.
func WriteDraft(cfg *config.Config, dir string, data []byte) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(dir, "manifest.json")
		if n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("manifest-%d.json", n))
		}
		if samePlace(path, cfg.Path(cfg.Indexing.Manifest)) {
			continue
		}
		err := writeNew(path, data)
		if !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		if earlier, err := ReadManifest(path); err == nil && earlier.Holds(data) {
			return path, nil
		}
	}
}

// samePlace compares two paths, neither of which need exist, through any linked folder.
func samePlace(a, b string) bool {
	dirA, errA := os.Stat(filepath.Dir(a))
	dirB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(dirA, dirB) && strings.EqualFold(filepath.Base(a), filepath.Base(b))
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// CannotWrite words a failure to write evidence, a report or a manifest.
func CannotWrite(err error) error {
	return fault.New(fault.Usage, "cannot write the result: %v", err).WithCause(err).
		WithHint("use a folder that you may write to")
}
