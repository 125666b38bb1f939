package pipeline

import (
	"context"
	"errors"

	"precedent/internal/build"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/eval"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

// AdmissionStatus says whether bulk embedding may go ahead, and if not, why.
type AdmissionStatus struct {
	// State is not_needed (the local embedder), off, admitted, refused or
	// withdrawn; from Admit, also drafted.
	State string `json:"state"`
	// Mode is evidence or budget.
	Mode string `json:"mode"`
	// Repos holds the names or patterns that are admitted.
	Repos []string     `json:"repos"`
	Error *fault.Error `json:"error"`
}

func (p *Pipeline) admissionStatus(ctx context.Context) AdmissionStatus {
	if p.cfg.Embedding.Local() {
		return AdmissionStatus{State: "not_needed", Mode: p.cfg.Indexing.Admission, Repos: []string{}}
	}
	return p.describeGrant(p.models.CurrentGrant(ctx))
}

func (p *Pipeline) describeGrant(g models.Grant, err error) AdmissionStatus {
	status := AdmissionStatus{State: "refused", Mode: p.cfg.Indexing.Admission, Repos: []string{}, Error: fault.From(store.Classify(err))}
	switch {
	case err == nil:
		status.State, status.Repos = "admitted", g.Repos
	case fault.Is(err, fault.IndexingOff):
		status.State = "off"
	case fault.Is(err, fault.AdmissionWithdrawn):
		status.State = "withdrawn"
	}
	return status
}

// AdmitRequest asks for a check of admission or, if any field is set or the
// config names no manifest yet, for a draft of one.
type AdmitRequest struct {
	Draft bool
	// Evidence is the file to draft from. The default is the newest there is.
	Evidence string
	// PinRelease makes the draft admit this binary's commit alone.
	PinRelease bool
}

// Admission is the result of Admit.
type Admission struct {
	AdmissionStatus
	// Model and MaxUSDPerDay are the catalog's.
	Model        string  `json:"model"`
	MaxUSDPerDay float64 `json:"max_usd_per_day"`
	Gates        []Gate  `json:"gates"`
	// Manifest and Evidence are the files of a draft, to name in the config.
	Manifest string `json:"manifest,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Resumed counts the paused tasks that can now go on.
	Resumed int `json:"resumed"`
}

// Gate is one condition of admission, with what was measured against it.
type Gate struct {
	Name   string  `json:"name"`
	Title  string  `json:"title"`
	Hits   int     `json:"hits"`
	Trials int     `json:"trials"`
	Needs  float64 `json:"needs"`  // the least share that passes
	Status string  `json:"status"` // passed, failed or skipped
}

func publicGates(gates []admission.Gate) []Gate {
	public := make([]Gate, len(gates))
	for i, g := range gates {
		public[i] = Gate{Name: g.Name, Title: g.Title, Hits: g.Hits, Trials: g.Trials, Needs: g.Needs, Status: g.Status}
	}
	return public
}

// Admit drafts a manifest, or checks the one that the config names. A check
// that passes ends any withdrawal, and wakes the work that waited on it. A
// refusal comes with as much of the result as was learnt.
func (p *Pipeline) Admit(ctx context.Context, req AdmitRequest) (Admission, error) {
	if p.cfg.Embedding.Local() {
		return Admission{AdmissionStatus: p.admissionStatus(ctx), Gates: []Gate{}}, nil
	}
	var result Admission
	var g models.Grant
	entry, err := p.models.SwitchedOn()
	switch {
	case err != nil:
	case req != AdmitRequest{} || p.cfg.Indexing.Admission == config.AdmitByEvidence && p.cfg.Indexing.Manifest == "":
		g, err = p.models.Draft(entry, req.Evidence, req.PinRelease)
		result.Manifest, result.Evidence = g.Manifest, g.Evidence
	default:
		if g, err = p.models.Revalidate(ctx, entry); err == nil {
			result.Resumed, err = p.wakeWithdrawn(ctx)
		}
	}
	result.AdmissionStatus, result.Gates = p.describeGrant(g, err), publicGates(g.Gates)
	result.Model, result.MaxUSDPerDay = entry.Model, entry.MaxUSDPerDay
	if result.Manifest != "" {
		result.State = "drafted"
	}
	return result, err
}

func (p *Pipeline) wakeWithdrawn(ctx context.Context) (woken int, err error) {
	repos, err := p.store.Repos(ctx)
	if err != nil {
		return 0, err
	}
	for _, repo := range repos {
		err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
			tasks, err := tx.WakeTasks(ctx, fault.AdmissionWithdrawn)
			for _, task := range tasks {
				err = errors.Join(err, p.enqueue(ctx, tx, Stage(task.Kind), task.ID))
			}
			woken += len(tasks)
			return err
		})
		if err != nil && !fault.Is(err, fault.Purged) {
			return woken, err
		}
	}
	return woken, nil
}

func thisBuild() admission.Build {
	return admission.Build{
		Scorer: eval.Revision, Scrubber: scrub.Generation, Ranking: recall.Revision,
		Prompt: prompt.Version, Importer: history.Revision, Release: build.Revision(),
	}
}
