package admission

import (
	"cmp"
	"strings"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/repo"
)

// ManifestFormat is the one format of manifest that this release reads.
const ManifestFormat = "precedent.manifest/v1"

// Manifest is what a person has approved: these settings, on the strength of
// that one evaluation.
type Manifest struct {
	Format string `json:"format"`
	Repo   string `json:"repo"`
	// Release, if set, is the only commit of precedent that is admitted.
	Release    string     `json:"release"`
	Approves   Terms      `json:"approves"`
	Settings   Digests    `json:"settings"`
	Provenance Provenance `json:"provenance"`
}

// Terms spells out, for the reviewer, the settings that decide whose code goes
// where and at what cost. They must hash to the manifest's own digests.
type Terms struct {
	// Repos is indexing.repos. With none, the manifest's repo alone is admitted.
	Repos []string `json:"repos"`
	// BaseURL is empty for OpenAI's own.
	BaseURL string `json:"base_url"`
	Catalog Entry  `json:"catalog"`
}

// NewTerms returns the terms on which this process would embed.
func NewTerms(cfg *config.Config, entry Entry) Terms {
	return Terms{Repos: append([]string{}, cfg.Indexing.Repos...), BaseURL: cfg.Embedding.BaseURL, Catalog: entry}
}

func (t Terms) agree(d Digests) bool {
	return Digest(asSet(t.Repos)) == d["scope"] && Digest(t.BaseURL) == d["endpoint"] && Digest(t.Catalog) == d["catalog"]
}

// Provenance holds a digest of each part of the approved evidence. Evidence
// carries no such digests of its own: it cannot vouch for itself.
type Provenance struct {
	Corpus          string `json:"corpus"`
	Independence    string `json:"independence"`
	Preregistration string `json:"preregistration"`
	Experiment      string `json:"experiment"`
	FrozenControl   string `json:"frozen_control"`
}

func (e Evidence) provenance() Provenance {
	return Provenance{Digest(e.Corpus), Digest(e.Labels), Digest(e.Plan), Digest(e.Experiment), Digest(e.Control)}
}

// differs names the first part in which other differs, or returns "".
func (p Provenance) differs(other Provenance) string {
	switch {
	case p.Corpus != other.Corpus:
		return "corpus"
	case p.Independence != other.Independence:
		return "independence"
	case p.Preregistration != other.Preregistration:
		return "preregistration"
	case p.Experiment != other.Experiment:
		return "experiment"
	case p.FrozenControl != other.FrozenControl:
		return "frozen_control"
	}
	return ""
}

const maxManifestBytes = 64 << 10

// ReadManifest reads the file, and does not yet look inside it.
func ReadManifest(path string) (File, error) {
	file, problem := readSealed(path, maxManifestBytes)
	if problem != "" {
		return File{}, fault.New(fault.ManifestInvalid, "the manifest %s %s", path, problem).
			WithHint("indexing.manifest must name the file itself that you reviewed; `precedent admit --draft` drafts one")
	}
	return file, nil
}

// Match returns the manifest if it approves this process's settings and release.
func Match(file File, effective Digests, release string) (Manifest, error) {
	refuse := func(format string, args ...any) *fault.Error {
		return fault.New(fault.ManifestInvalid, "the manifest %s "+format, append([]any{file.Path}, args...)...).
			WithHint("`precedent admit --draft` drafts a new one for you to review")
	}
	var m Manifest
	if problem := decode(file.data, ManifestFormat, &m); problem != "" {
		return Manifest{}, refuse("%s", problem)
	}
	switch changed := effective.changedFrom(m.Settings); {
	case !isRepoName(m.Repo):
		return Manifest{}, refuse("names no repo")
	case m.Release != "" && !isCommit(m.Release):
		return Manifest{}, refuse("names a release that is not a full commit hash").
			WithHint(`give all of the hash, or "" to admit any release with the same digests`)
	case m.Release != "" && m.Release != release:
		return Manifest{}, refuse("admits only release %s, and this one is %s", m.Release, cmp.Or(release, "built from no known commit")).
			WithHint("run that release, or review a new manifest from `precedent admit --draft`")
	case changed != "":
		return Manifest{}, refuse("was approved before a change to %s", changed).
			WithHint("undo the change, or run `precedent eval --repo %s` and review a new manifest from `precedent admit --draft`; restart workers after either", m.Repo)
	case !m.Approves.agree(effective):
		return Manifest{}, refuse(`has an "approves" section that is not what the config and the catalog say`)
	}
	return m, nil
}

// Verify checks that the evidence is the one that the manifest approves, and
// that it passes. It returns the gates whenever it got as far as judging them.
func (m Manifest) Verify(file File) ([]Gate, error) {
	e, err := ParseEvidence(file)
	if err != nil {
		return nil, err
	}
	const mend = "name the evidence that was reviewed, or review a manifest for this one from `precedent admit --draft`"
	if e.Repo != m.Repo {
		return nil, badEvidence(file, "is for %s, and the manifest for %s", e.Repo, m.Repo).WithHint(mend)
	}
	if part := m.Provenance.differs(e.provenance()); part != "" {
		return nil, badEvidence(file, "is not the one that the manifest approves: its %s digest differs", part).WithHint(mend)
	}
	return e.supports(file, m.Settings)
}

func (e Evidence) supports(file File, settings Digests) ([]Gate, error) {
	if changed := settings.changedFrom(e.Settings); changed != "" {
		return nil, badEvidence(file, "was measured before a change to %s", changed).
			WithHint("run `precedent eval --repo %s` again, then `precedent admit --draft`", e.Repo)
	}
	gates := e.Gates()
	return gates, Judge(gates)
}

// Draft returns the manifest that would admit the evidence. It refuses evidence
// that no manifest could admit under the effective settings.
func Draft(file File, effective Digests, terms Terms) (Manifest, []Gate, error) {
	e, err := ParseEvidence(file)
	if err != nil {
		return Manifest{}, nil, err
	}
	gates, err := e.supports(file, effective)
	if err != nil {
		return Manifest{}, gates, err
	}
	return Manifest{Format: ManifestFormat, Repo: e.Repo, Approves: terms, Settings: effective, Provenance: e.provenance()}, gates, nil
}

func isRepoName(name string) bool {
	stored, err := repo.Name(name)
	return err == nil && stored == name
}

// isCommit accepts a whole SHA-1 or SHA-256 hash.
func isCommit(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
