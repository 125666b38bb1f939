package models

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/store"
)

// admissions is what a process remembers about its admission.
type admissions struct {
	mu sync.Mutex
	// entry is fixed, for the life of the process, by the first good read.
	entry *admission.Entry
	// files is what this process first read in this round. Each `precedent admit` starts a new round.
	round int64
	files admissionFiles
	// unrecorded is a withdrawal that could not be written to Postgres yet.
	unrecorded *store.Admission
}

type admissionFiles struct{ manifest, evidence admission.File }

// Grant is permission to embed in bulk.
type Grant struct {
	entry admission.Entry
	// Repos holds names and patterns.
	Repos []string
	Gates []admission.Gate
	// Manifest and Evidence are the files of a draft.
	Manifest, Evidence string
}

// CatalogEntry returns the price and the ceilings, without checking admission.
func (m *Models) CatalogEntry() (admission.Entry, error) {
	a := &m.admissions
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.entry == nil {
		entry, err := admission.LoadCatalog(m.cfg.Path(m.cfg.Indexing.Catalog), m.cfg.Embedding)
		if err != nil {
			return entry, err
		}
		a.entry = &entry
	}
	return *a.entry, nil
}

// Admitted returns no error only if the repo's code may go to the remote
// provider in bulk. Call it before each batch, and before any key is read.
func (m *Models) Admitted(ctx context.Context, repo store.Repo) (admission.Entry, error) {
	g, err := m.CurrentGrant(ctx)
	if err != nil {
		return admission.Entry{}, err
	}
	// A budget with no list is for every repo, however many parts its name has.
	everyRepo := m.cfg.Indexing.Admission == config.AdmitByBudget && len(m.cfg.Indexing.Repos) == 0
	if everyRepo || (config.Indexing{Repos: g.Repos}).Covers(repo.Name) {
		return g.entry, nil
	}
	refusal := fault.New(fault.IndexingOff, "bulk embedding is admitted for %s, and not for %s", strings.Join(g.Repos, ", "), repo.Name)
	if m.cfg.Indexing.Admission == config.AdmitByBudget {
		return admission.Entry{}, refusal.WithHint("add it to indexing.repos")
	}
	return admission.Entry{}, refusal.WithHint("list every repo in indexing.repos, then run `precedent eval` and `precedent admit --draft` again")
}

// SwitchedOn returns the catalog's entry. With the switch off it reads no file.
func (m *Models) SwitchedOn() (admission.Entry, error) {
	if !m.cfg.Indexing.Enabled {
		return admission.Entry{}, fault.New(fault.IndexingOff, "bulk embedding through a remote provider is off").
			WithHint("set enabled = true under [indexing] in config.toml, then run `precedent admit` to see what else it needs")
	}
	if m.store == nil {
		return admission.Entry{}, fault.New(fault.StoreUnavailable, "bulk embedding needs Postgres, for its ledger and its leases")
	}
	return m.CatalogEntry()
}

// CurrentGrant checks admission now. If the admitted files have changed, it records a withdrawal.
func (m *Models) CurrentGrant(ctx context.Context) (Grant, error) {
	entry, err := m.SwitchedOn()
	if err != nil {
		return Grant{}, err
	}
	if m.cfg.Indexing.Admission == config.AdmitByBudget {
		return Grant{entry: entry, Repos: m.scope("*/*")}, nil
	}
	if err := m.filesNamed(); err != nil {
		return Grant{}, err
	}
	// Read the record before the files. If `precedent admit` runs in between, it
	// starts a new round, and a withdrawal from here applies only to the old one.
	record, err := m.store.Admission(ctx, m.configuration(entry))
	if err != nil {
		return Grant{}, err
	}
	if record.Withdrawn != "" {
		return Grant{}, errWithdrawn(record.Withdrawn)
	}
	files, err := m.readAdmissionFiles()
	if record.Round == 0 {
		return m.admitFirst(ctx, entry, files, err)
	}
	if record.Withdrawn = m.admissions.change(record, files, err); record.Withdrawn != "" {
		return Grant{}, m.withdraw(ctx, record)
	}
	return m.verify(entry, files)
}

// admitFirst records the files of a configuration that was never admitted.
// Another process may get there first with other files, so it then looks again.
func (m *Models) admitFirst(ctx context.Context, entry admission.Entry, files admissionFiles, unreadable error) (Grant, error) {
	if unreadable != nil {
		return Grant{}, unreadable
	}
	if g, err := m.verify(entry, files); err != nil {
		return g, err
	}
	if err := m.store.Admit(ctx, m.admissionOf(entry, files)); err != nil {
		return Grant{}, err
	}
	return m.CurrentGrant(ctx)
}

func (m *Models) filesNamed() error {
	switch indexing := m.cfg.Indexing; {
	case indexing.Manifest == "":
		return fault.New(fault.ManifestInvalid, "indexing.manifest names no reviewed manifest").
			WithHint("run `precedent eval --repo REPO`, then `precedent admit`; or set indexing.admission = %q to rely on the catalog's ceilings alone", config.AdmitByBudget)
	case indexing.Evidence == "":
		return fault.New(fault.EvidenceInvalid, "indexing.evidence names no evidence").
			WithHint("name the file that `precedent eval` wrote, and that the manifest was drafted from")
	}
	return nil
}

func (m *Models) readAdmissionFiles() (files admissionFiles, err error) {
	if files.manifest, err = admission.ReadManifest(m.cfg.Path(m.cfg.Indexing.Manifest)); err != nil {
		return files, err
	}
	files.evidence, err = admission.ReadEvidence(m.cfg.Path(m.cfg.Indexing.Evidence))
	return files, err
}

// verify matches the manifest, and only then looks inside the evidence.
func (m *Models) verify(entry admission.Entry, files admissionFiles) (Grant, error) {
	manifest, err := admission.Match(files.manifest, m.Effective(entry), m.build.Release)
	if err != nil {
		return Grant{}, err
	}
	gates, err := manifest.Verify(files.evidence)
	return Grant{entry: entry, Repos: m.scope(manifest.Repo), Gates: gates}, err
}

func (m *Models) scope(otherwise string) []string {
	if len(m.cfg.Indexing.Repos) == 0 {
		return []string{otherwise}
	}
	return slices.Clone(m.cfg.Indexing.Repos)
}

// change says how the files differ from those that were admitted, or returns "".
func (a *admissions) change(record store.Admission, files admissionFiles, unreadable error) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unrecorded != nil && a.unrecorded.Round == record.Round {
		return a.unrecorded.Withdrawn
	}
	if unreadable != nil {
		return unreadable.Error()
	}
	if a.round != record.Round {
		a.round, a.files = record.Round, files
	}
	switch {
	case files.manifest.Digest() != record.Manifest || !files.manifest.Untouched(a.files.manifest):
		return "the manifest " + files.manifest.Path + " was replaced"
	case files.evidence.Digest() != record.Evidence || !files.evidence.Untouched(a.files.evidence):
		return "the evidence " + files.evidence.Path + " was replaced"
	}
	return ""
}

func (m *Models) withdraw(ctx context.Context, record store.Admission) error {
	record.Withdrawn = scrub.Clean(record.Withdrawn).String()
	if err := m.store.Withdraw(ctx, record); err != nil {
		m.admissions.mu.Lock()
		defer m.admissions.mu.Unlock()
		m.admissions.unrecorded = &record
		return err
	}
	return errWithdrawn(record.Withdrawn)
}

// withdrawnRecheck is how long paused work sleeps if `admit` does not wake it.
const withdrawnRecheck = time.Hour

func errWithdrawn(reason string) error {
	return fault.New(fault.AdmissionWithdrawn, "admission was withdrawn: %s", reason).
		WithHint("check the manifest and the evidence, then run `precedent admit`; paused work goes on from there").
		Until(time.Now().Add(withdrawnRecheck))
}

// Effective returns the digests of the settings and the code that evidence must match.
func (m *Models) Effective(entry admission.Entry) admission.Digests {
	return admission.Effective(m.cfg, entry, m.build)
}

// configuration keys an admission. During a rolling change, workers with the
// old settings and workers with the new do not withdraw each other's.
func (m *Models) configuration(entry admission.Entry) string {
	return admission.Digest([]any{m.Effective(entry), m.cfg.Indexing.Manifest, m.cfg.Indexing.Evidence})
}

func (m *Models) admissionOf(entry admission.Entry, files admissionFiles) store.Admission {
	return store.Admission{Configuration: m.configuration(entry), Manifest: files.manifest.Digest(), Evidence: files.evidence.Digest()}
}
