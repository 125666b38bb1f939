package pipeline

import (
	"context"
	"sync"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
	"precedent/store"
)

// admissions is what a process remembers about its admission.
type admissions struct {
	mu sync.Mutex
	// entry is fixed, for the life of the process, by the first good read.
	entry *admission.Entry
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
func (p *Pipeline) admitted(_ context.Context, repo store.Repo) (admission.Entry, error) {
	indexing := p.cfg.Indexing
	if !indexing.Enabled {
		return admission.Entry{}, fault.New(fault.IndexingOff, "bulk embedding through a remote provider is off").
			WithHint("set enabled = true under [indexing] in config.toml, then run `precedent admit` to see what else it needs")
	}
	entry, err := p.catalogEntry()
	switch {
	case err != nil:
		return admission.Entry{}, err
	case indexing.Admission != config.AdmitByBudget:
		return admission.Entry{}, fault.New(fault.ManifestInvalid, "no manifest is named")
	case len(indexing.Repos) > 0 && !indexing.Covers(repo.Name):
		return admission.Entry{}, fault.New(fault.IndexingOff, "%s is not among indexing.repos", repo.Name)
	}
	return entry, nil
}

// AdmissionStatus says whether bulk embedding may go ahead, and if not, why.
type AdmissionStatus struct {
	// State is not_needed (the local embedder), off, admitted, refused or withdrawn.
	State string `json:"state"`
	// Mode is evidence or budget.
	Mode string `json:"mode"`
	// Repos holds the names or patterns that are admitted.
	Repos []string     `json:"repos"`
	Error *fault.Error `json:"error"`
}

func (p *Pipeline) admissionStatus(ctx context.Context) AdmissionStatus {
	status := AdmissionStatus{State: "admitted", Mode: p.cfg.Indexing.Admission, Repos: []string{}}
	if p.cfg.Embedding.Local() {
		status.State = "not_needed"
	} else if _, err := p.admitted(ctx, store.Repo{}); err != nil {
		status.State, status.Error = "refused", fault.From(err)
	}
	return status
}
