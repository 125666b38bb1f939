package pipeline

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/eval"
	"precedent/store"
)

// EvalRequest asks whether memory helps on a repo.
type EvalRequest struct {
	Repo string
	// Out is the folder for the evidence and the report. The default is a new
	// one beside config.toml.
	Out string
	// Progress, if set, is told what is being measured.
	Progress func(note string)
}

// Evaluation is what Eval measured, and where it wrote that.
type Evaluation struct {
	Repo     string `json:"repo"`
	Embedder string `json:"embedder"`
	// Comments were replayed, of the Stored that the repo has.
	Comments     int `json:"comments"`
	Stored       int `json:"stored"`
	PullRequests int `json:"pull_requests"`
	// Summary is what to know first, in words.
	Summary []EvalStatement `json:"summary"`
	// Fixes says how often a comment is repeated on code that has its fix.
	Fixes EvalFixes `json:"fixes"`
	// Labels says which comments count as making the same point.
	Labels   string    `json:"labels"`
	Measures []Measure `json:"measures"`
	// Of Changes real changes, sampled over the history, Spoke were shown a precedent or a rule.
	Changes  int    `json:"changes"`
	Spoke    int    `json:"spoke"`
	Gates    []Gate `json:"gates"`
	Passed   bool   `json:"passed"`
	Evidence string `json:"evidence"`
	Report   string `json:"report"`
}

type (
	// EvalStatement is one thing that a maintainer should know before trusting memory.
	EvalStatement = eval.Statement
	// EvalFixes is what recall made of the comments whose fix is known.
	EvalFixes = eval.Fixes
)

// Measure is how often recall did well, beside plain vector search on the same trials.
type Measure struct {
	Name         string `json:"name"`
	Title        string `json:"title"`
	Trials       int    `json:"trials"`
	Hits         int    `json:"hits"`
	BaselineHits int    `json:"baseline_hits"`
}

// Eval replays a repo's history, and writes the evidence and a report. It needs
// neither admission nor stored vectors, and changes nothing in the database but
// the ledger. If a gate fails, the whole result comes with the error.
func (p *Pipeline) Eval(ctx context.Context, req EvalRequest) (Evaluation, error) {
	repo, err := p.store.Repo(ctx, req.Repo)
	if fault.Is(err, fault.NotFound) {
		err = fault.From(err).WithHint("import its history with `precedent backfill --repo %s`, which needs no admission", req.Repo)
	}
	if err != nil {
		return Evaluation{}, err
	}
	var entry admission.Entry
	if !p.cfg.Embedding.Local() {
		if !p.cfg.Embedding.Enabled {
			return Evaluation{}, fault.New(fault.EmbeddingOff, "memory is off, and an evaluation would send a sample of scrubbed code to the provider").
				WithHint(`under [embedding] in config.toml, set enabled = true to allow that, or provider = "local" to send nothing`)
		}
		if entry, err = p.models.CatalogEntry(); err != nil {
			return Evaluation{}, err
		}
	}
	// Before anything is paid for.
	dir, err := admission.PrepareFolder(p.cfg, req.Out, repo.Name)
	if err != nil {
		return Evaluation{}, err
	}
	if req.Out == "" {
		defer func() { _ = os.Remove(dir) }() // only if it stayed empty
	}
	var result eval.Result
	// The lease ends the evaluation, and its copy of the history, if the repo is purged.
	err = p.store.Hold(ctx, repo, "eval", func(ctx context.Context, fence store.Fence) error {
		if result, err = p.measure(ctx, repo, req.Progress); err != nil {
			return err
		}
		_, err := p.store.Renew(ctx, fence)
		return err
	})
	switch {
	case fault.Is(err, fault.LeaseHeld):
		return Evaluation{}, fault.New(fault.LeaseHeld, "%s is being evaluated already", repo.Name).Transient().
			WithHint("wait for that to end; if it was killed, try again in half a minute")
	case fault.Is(err, fault.CeilingReached):
		return Evaluation{}, fault.New(fault.CeilingReached, "the evaluation stopped at the catalog's daily ceiling").Transient().
			WithHint("run it again after 00:00 UTC, or raise the ceiling; `precedent status` shows today's spending")
	case err != nil:
		return Evaluation{}, err
	}
	result.Evidence.CreatedAt, result.Evidence.Settings = time.Now().UTC().Truncate(time.Second), p.models.Effective(entry)
	return p.writeEvaluation(dir, result)
}

func (p *Pipeline) measure(ctx context.Context, repo store.Repo, progress func(string)) (eval.Result, error) {
	in := eval.Input{Repo: repo.Name, Plan: eval.NewPlan(!p.cfg.Embedding.Local()), Privacy: p.cfg.Privacy, Progress: progress}
	if progress == nil {
		in.Progress = func(string) {}
	}
	embedder, err := p.models.TrialEmbedder(repo)
	if err != nil {
		return eval.Result{}, err
	}
	if in.Comments, in.Stored, err = p.store.NewestOccurrences(ctx, repo, in.Plan.MaxComments); err != nil {
		return eval.Result{}, err
	}
	if in.Threads, err = p.threadsOf(ctx, repo, in.Comments); err != nil {
		return eval.Result{}, err
	}
	memory, err := p.scratchMemory(ctx, embedder, in)
	if err != nil {
		return eval.Result{}, err
	}
	defer memory.store.Close()
	return eval.Run(ctx, memory, in)
}

// threadsOf returns the comments with their replies and what became of their code, by source id.
func (p *Pipeline) threadsOf(ctx context.Context, repo store.Repo, comments []finding.Occurrence) (map[string]store.Thread, error) {
	threads := make(map[string]store.Thread, len(comments))
	for _, c := range comments {
		threads[c.SourceID] = store.Thread{}
	}
	return threads, p.store.EachThread(ctx, repo, func(t store.Thread) error {
		if _, wanted := threads[t.SourceID]; wanted {
			threads[t.SourceID] = t
		}
		return nil
	})
}

func (p *Pipeline) writeEvaluation(dir string, result eval.Result) (Evaluation, error) {
	e, gates := result.Evidence, result.Evidence.Gates()
	evaluation := Evaluation{
		Repo: e.Repo, Embedder: "the local embedder", Comments: e.Corpus.Comments, Stored: e.Corpus.Stored, PullRequests: e.Corpus.PullRequests,
		Labels: e.Labels.Method, Changes: e.Experiment.Spoke.Trials, Spoke: e.Experiment.Spoke.Hits, Gates: publicGates(gates), Passed: e.Passed,
		Summary: result.Summary(), Fixes: result.Fixes,
		Evidence: filepath.Join(dir, admission.EvidenceName), Report: filepath.Join(dir, "report.html"),
	}
	if !p.cfg.Embedding.Local() {
		evaluation.Embedder = p.cfg.Embedding.Model
	}
	for _, m := range eval.Measures(result) {
		evaluation.Measures = append(evaluation.Measures, Measure{m.Name, m.Title, m.Ours.Trials, m.Ours.Hits, m.Baseline.Hits})
	}
	var report bytes.Buffer
	evidence, err := admission.Encode(e)
	if err := errors.Join(err, eval.WriteReport(&report, result, evaluation.Embedder)); err != nil {
		return Evaluation{}, err
	}
	// The report quotes the repo's code, and the evidence does not.
	if err := errors.Join(os.WriteFile(evaluation.Report, report.Bytes(), 0o600), os.WriteFile(evaluation.Evidence, evidence, 0o644)); err != nil {
		return Evaluation{}, admission.CannotWrite(err)
	}
	return evaluation, admission.Judge(gates)
}
