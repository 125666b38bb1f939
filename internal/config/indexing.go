package config

import (
	"path/filepath"

	"precedent/internal/repo"
)

// The ways in which bulk embedding is admitted.
const (
	AdmitByEvidence = "evidence" // a reviewed manifest and the evidence that it names
	AdmitByBudget   = "budget"   // the catalog's ceilings alone
)

// Indexing governs bulk embedding through a remote provider.
type Indexing struct {
	Enabled   bool   `toml:"enabled"`
	Admission string `toml:"admission"`
	Catalog   string `toml:"catalog"`
	Manifest  string `toml:"manifest"`
	Evidence  string `toml:"evidence"`
	// Repos holds patterns such as "acme/*". With none, evidence admits the
	// repo that it was measured on, and a budget admits every repo.
	Repos []string `toml:"repos"`
}

func defaultIndexing() Indexing {
	return Indexing{Admission: AdmitByEvidence, Catalog: "catalog.yaml"}
}

// Covers reports whether one of Repos matches the repo.
func (i Indexing) Covers(name string) bool { return repo.Matches(name, i.Repos...) }

// Path places a file that a setting names: a relative one starts beside config.toml.
func (c *Config) Path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

func (i Indexing) validate() error {
	switch {
	case i.Admission != AdmitByEvidence && i.Admission != AdmitByBudget:
		return invalid("indexing.admission", "must be %q or %q", AdmitByEvidence, AdmitByBudget)
	case i.Catalog == "":
		return invalid("indexing.catalog", "must name a file")
	case i.Manifest != "" && filepath.Clean(i.Manifest) == filepath.Clean(i.Evidence):
		return invalid("indexing.manifest", "and indexing.evidence must name two different files")
	}
	for _, pattern := range i.Repos {
		if !repo.ValidGlob(pattern) {
			return invalid("indexing.repos", "holds %.80q, which matches no repo", pattern).
				WithHint(`write a repo's name, or a pattern such as "acme/*", "work/**" for a whole [[forge]], or "**"`)
		}
	}
	return nil
}
