package pipeline

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/build"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/eval"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

// admissions is what a process remembers about its admission.
type admissions struct {
	mu sync.Mutex
	// entry is fixed, for the life of the process, by the first good read.
	entry *admission.Entry
	// round is the admission in which this process first read files.
	round int64
	files admissionFiles
	// unrecorded is a withdrawal that Postgres has yet to take.
	unrecorded *store.Admission
}

type admissionFiles struct{ manifest, evidence admission.File }

// grant is leave to embed in bulk.
type grant struct {
	entry admission.Entry
	// repos holds names and patterns.
	repos []string
	gates []admission.Gate
}

// catalogEntry gives the price and the ceilings, and admits nothing.
func (p *Pipeline) catalogEntry() (admission.Entry, error) {
	a := &p.admissions
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.entry == nil {
		entry, err := admission.LoadCatalog(p.cfg.Path(p.cfg.Indexing.Catalog), p.cfg.Embedding)
		if err != nil {
			return entry, err
		}
		a.entry = &entry
	}
	return *a.entry, nil
}

// admitted returns no error only if the repo's code may go to the remote
// provider in bulk. Call it before each batch, and before any key is read.
func (p *Pipeline) admitted(ctx context.Context, repo store.Repo) (admission.Entry, error) {
	g, err := p.currentGrant(ctx)
	if err != nil {
		return admission.Entry{}, err
	}
	if (config.Indexing{Repos: g.repos}).Covers(repo.Name) {
		return g.entry, nil
	}
	refusal := fault.New(fault.IndexingOff, "bulk embedding is admitted for %s, and not for %s", strings.Join(g.repos, ", "), repo.Name)
	if p.cfg.Indexing.Admission == config.AdmitByBudget {
		return admission.Entry{}, refusal.WithHint("add it to indexing.repos")
	}
	return admission.Entry{}, refusal.WithHint("list every repo in indexing.repos, then run `precedent eval` and `precedent admit --draft` again")
}

// switchedOn returns the catalog's entry. With the switch off it reads no file.
func (p *Pipeline) switchedOn() (admission.Entry, error) {
	if !p.cfg.Indexing.Enabled {
		return admission.Entry{}, fault.New(fault.IndexingOff, "bulk embedding through a remote provider is off").
			WithHint("set enabled = true under [indexing] in config.toml, then run `precedent admit` to see what else it needs")
	}
	if p.store == nil {
		return admission.Entry{}, fault.New(fault.StoreUnavailable, "bulk embedding needs Postgres, for its ledger and its leases")
	}
	return p.catalogEntry()
}

func (p *Pipeline) currentGrant(ctx context.Context) (grant, error) {
	entry, err := p.switchedOn()
	if err != nil {
		return grant{}, err
	}
	if p.cfg.Indexing.Admission == config.AdmitByBudget {
		return grant{entry: entry, repos: p.scope("*/*")}, nil
	}
	if err := p.filesNamed(); err != nil {
		return grant{}, err
	}
	// The record is read before the files. A revalidation between the two then
	// starts a new round, which nothing seen here can withdraw.
	record, err := p.store.Admission(ctx, p.configuration(entry))
	if err != nil {
		return grant{}, err
	}
	if record.Withdrawn != "" {
		return grant{}, errWithdrawn(record.Withdrawn)
	}
	files, err := p.readAdmissionFiles()
	if record.Round == 0 {
		return p.admitFirst(ctx, entry, files, err)
	}
	if record.Withdrawn = p.admissions.change(record, files, err); record.Withdrawn != "" {
		return grant{}, p.withdraw(ctx, record)
	}
	return p.verify(entry, files)
}

// admitFirst records the files of a configuration that was never admitted.
// Another process may get there first with other files, so it then looks again.
func (p *Pipeline) admitFirst(ctx context.Context, entry admission.Entry, files admissionFiles, unreadable error) (grant, error) {
	if unreadable != nil {
		return grant{}, unreadable
	}
	if g, err := p.verify(entry, files); err != nil {
		return g, err
	}
	if err := p.store.Admit(ctx, p.admissionOf(entry, files)); err != nil {
		return grant{}, err
	}
	return p.currentGrant(ctx)
}

func (p *Pipeline) filesNamed() error {
	switch indexing := p.cfg.Indexing; {
	case indexing.Manifest == "":
		return fault.New(fault.ManifestInvalid, "indexing.manifest names no reviewed manifest").
			WithHint("run `precedent eval --repo OWNER/NAME`, then `precedent admit`; or set indexing.admission = %q to rely on the catalog's ceilings alone", config.AdmitByBudget)
	case indexing.Evidence == "":
		return fault.New(fault.EvidenceInvalid, "indexing.evidence names no evidence").
			WithHint("name the file that `precedent eval` wrote, and that the manifest was drafted from")
	}
	return nil
}

func (p *Pipeline) readAdmissionFiles() (files admissionFiles, err error) {
	if files.manifest, err = admission.ReadManifest(p.cfg.Path(p.cfg.Indexing.Manifest)); err != nil {
		return files, err
	}
	files.evidence, err = admission.ReadEvidence(p.cfg.Path(p.cfg.Indexing.Evidence))
	return files, err
}

// verify matches the manifest, and only then looks inside the evidence.
func (p *Pipeline) verify(entry admission.Entry, files admissionFiles) (grant, error) {
	manifest, err := admission.Match(files.manifest, p.effective(entry), thisBuild().Release)
	if err != nil {
		return grant{}, err
	}
	gates, err := manifest.Verify(files.evidence)
	return grant{entry: entry, repos: p.scope(manifest.Repo), gates: gates}, err
}

func (p *Pipeline) scope(otherwise string) []string {
	if len(p.cfg.Indexing.Repos) == 0 {
		return []string{otherwise}
	}
	return slices.Clone(p.cfg.Indexing.Repos)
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

func (p *Pipeline) withdraw(ctx context.Context, record store.Admission) error {
	record.Withdrawn = scrub.Clean(record.Withdrawn).String()
	if err := p.store.Withdraw(ctx, record); err != nil {
		p.admissions.mu.Lock()
		defer p.admissions.mu.Unlock()
		p.admissions.unrecorded = &record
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

func (p *Pipeline) effective(entry admission.Entry) admission.Digests {
	return admission.Effective(p.cfg, entry, thisBuild())
}

// configuration keys an admission. During a rolling change, workers with the
// old settings and workers with the new do not withdraw each other's.
func (p *Pipeline) configuration(entry admission.Entry) string {
	return admission.Digest([]any{p.effective(entry), p.cfg.Indexing.Manifest, p.cfg.Indexing.Evidence})
}

func (p *Pipeline) admissionOf(entry admission.Entry, files admissionFiles) store.Admission {
	return store.Admission{Configuration: p.configuration(entry), Manifest: files.manifest.Digest(), Evidence: files.evidence.Digest()}
}

func thisBuild() admission.Build {
	return admission.Build{
		Scorer: eval.Revision, Scrubber: scrub.Revision, Ranking: recall.Revision,
		Prompt: prompt.Version, Importer: history.Revision, Release: build.Revision(),
	}
}
