package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/internal/together"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/recall"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

// What came of a recall.
const (
	RecallOff         = "off"
	RecallInjected    = "injected"
	RecallNoMatches   = "no_matches"
	RecallEmptyChange = "empty_change"
	RecallError       = "error"
)

// RecallRequest asks for the precedents of a diff.
type RecallRequest struct {
	Repo string
	Diff io.Reader
	// PR, unless 0, is the diff's pull request. Its own comments are not its precedents.
	PR int
	// All also lists precedents under the threshold, after the others, and the rules that a model would be offered.
	All bool
	// Retrievers names those to use, from Retrievers; none means all.
	Retrievers []string
}

// Recalled is the precedents of a change, best first.
type Recalled struct {
	Status     string              `json:"status"`
	Precedents []finding.Precedent `json:"precedents"`
	// Rules are those that the change breaks, and with All the others that a model would be offered.
	Rules []finding.Rule `json:"rules"`
	// Unshown counts the precedents and broken rules that were left out for lack of room.
	Unshown int `json:"unshown"`
	// Notice is set if nothing is stored for the repo, as when its name is mistyped.
	Notice *fault.Error `json:"notice,omitempty"`
	// Err is set when Status is RecallError.
	Err *fault.Error `json:"-"`
	// rulesErr is set if the rules could not be read. That fails a review, as an approved rule may guard its gate.
	rulesErr error
}

// Retrievers lists the names that RecallRequest takes.
func Retrievers() []string {
	var names []string
	for _, r := range recall.Retrievers() {
		names = append(names, string(r))
	}
	return names
}

// Recall finds precedents, with no model. A repo of which nothing is stored has
// none. Unlike a review, it fails when memory is off or cannot be searched.
func (p *Pipeline) Recall(ctx context.Context, req RecallRequest) (Recalled, error) {
	failed := recalledNothing(RecallError)
	name, err := repo.Name(req.Repo)
	if err != nil {
		return failed, err
	}
	for _, name := range req.Retrievers {
		if !slices.Contains(Retrievers(), name) {
			return failed, fault.New(fault.Usage, "there is no retriever named %.40q", name).
				WithHint("choose from %s", strings.Join(Retrievers(), ", "))
		}
	}
	if !p.memoryOn() {
		return recalledNothing(RecallOff), models.ErrEmbeddingOff()
	}
	files, err := diff.Parse(req.Diff)
	if err != nil {
		return failed, err
	}
	repo, err := p.store.Repo(ctx, name)
	switch {
	case fault.Is(err, fault.NotFound) && recall.HasCode(p.sendable(files)):
		none := recalledNothing(RecallNoMatches)
		none.Notice = p.store.Unused(ctx, name)
		return none, nil
	case fault.Is(err, fault.NotFound):
		return recalledNothing(RecallEmptyChange), nil
	case err != nil:
		return failed, err
	}
	recalled := p.recall(ctx, repo, files, recallOptions{ExcludePR: req.PR, All: req.All, Retrievers: req.Retrievers})
	if recalled.Err != nil {
		return recalled, recalled.Err
	}
	return recalled, nil
}

type recallOptions struct {
	ExcludePR int
	All       bool
	// ForModel asks for what a model is offered, which is more than a person is shown.
	ForModel   bool
	Retrievers []string
	// Embedder, if not nil, stands in for the repo's own, even with memory off.
	Embedder embed.Embedder
}

// recall reports a failure in its result, so that a review can go on: precedents are advice.
func (p *Pipeline) recall(ctx context.Context, repo store.Repo, files []diff.File, opts recallOptions) Recalled {
	if !p.memoryOn() && opts.Embedder == nil {
		return recalledNothing(RecallOff)
	}
	if files = p.sendable(files); !recall.HasCode(files) {
		return recalledNothing(RecallEmptyChange)
	}
	// Rules need no embedder, so an approved one still holds while that is down.
	var rules []finding.Rule
	var flaws []finding.Precedent
	var rulesErr, flawsErr error
	var applying together.Group
	applying.Go(func() {
		if rules, rulesErr = p.book().For(ctx, repo, files, opts.All || opts.ForModel); rulesErr == nil && len(opts.Retrievers) == 0 {
			flaws, flawsErr = p.book().Flaws(ctx, repo, files, opts.ExcludePR)
		}
	})
	precedents, err := p.findPrecedents(ctx, repo, files, opts)
	applying.Wait()
	if err = cmp.Or(err, rulesErr, flawsErr); err == nil {
		precedents = recall.Join(precedents, flaws, p.cfg.Recall.MinConfidence)
	}

	recalled := recalledNothing(RecallInjected)
	recalled.Precedents, recalled.Rules = append(recalled.Precedents, precedents...), append(recalled.Rules, rules...)
	recalled.rulesErr = rulesErr
	p.trim(&recalled, opts)
	if err != nil {
		recalled.Status, recalled.Err = RecallError, fault.From(store.Classify(err))
	} else if len(recalled.Precedents)+len(recalled.Rules) == 0 {
		recalled.Status, recalled.Notice = RecallNoMatches, p.store.Unused(ctx, repo.Name)
	}
	return recalled
}

// mostOffered is how many precedents a model is offered, over all its prompts.
const mostOffered = 30

// trim keeps what its reader has room for. A rule that makes a finding is always kept.
func (p *Pipeline) trim(r *Recalled, opts recallOptions) {
	unbroken := slices.IndexFunc(r.Rules, func(rule finding.Rule) bool { return len(rule.Matched) == 0 })
	if opts.All || opts.ForModel {
		if unbroken >= 0 {
			r.Rules = r.Rules[:max(len(p.budget().Fitting(r.Rules)), unbroken)]
		}
		if !opts.All {
			room := min(len(r.Precedents), max(mostOffered, p.cfg.Recall.MaxPrecedents))
			unshown, _ := finding.Grounds{Precedents: r.Precedents[room:]}.Apart(false)
			r.Precedents, r.Unshown = r.Precedents[:room], unshown.Len()
		}
		return
	}
	found, room := len(r.Precedents)+len(r.Rules), max(finding.MostShown, p.cfg.Recall.MaxPrecedents)
	approved := len(slices.DeleteFunc(slices.Clone(r.Rules), func(rule finding.Rule) bool { return rule.Status != finding.Approved }))
	// Neither kind may crowd the other out.
	r.Rules = r.Rules[:max(min(len(r.Rules), room-min(len(r.Precedents), (room+1)/2)), approved)]
	r.Precedents = r.Precedents[:min(len(r.Precedents), max(room-len(r.Rules), 0))]
	r.Unshown = found - len(r.Precedents) - len(r.Rules)
}

func recalledNothing(status string) Recalled {
	return Recalled{Status: status, Precedents: []finding.Precedent{}, Rules: []finding.Rule{}}
}

func (p *Pipeline) memoryOn() bool { return p.cfg.Embedding.Enabled && p.store != nil }

// sendable leaves out the files that must never reach a provider.
func (p *Pipeline) sendable(files []diff.File) []diff.File {
	return slices.DeleteFunc(slices.Clone(files), func(file diff.File) bool { return review.Withheld(p.cfg.Privacy, file) })
}

func (p *Pipeline) findPrecedents(ctx context.Context, repo store.Repo, files []diff.File, opts recallOptions) (_ []finding.Precedent, err error) {
	e := opts.Embedder
	if e == nil {
		if e, err = p.models.Embedder(ctx, repo, models.Recall); err != nil {
			return nil, err
		}
	}
	query := recall.Query{
		Files: files, Withheld: p.cfg.Privacy.Withholds,
		Embed: func(ctx context.Context, texts []scrub.Text) ([][]float32, error) { return p.embedQuery(ctx, e, texts) },
	}
	for _, r := range recall.Retrievers() {
		if slices.Contains(opts.Retrievers, string(r)) {
			query.Only = append(query.Only, r)
		}
	}
	if query.Memory, err = p.store.Memory(ctx, repo, e.Space().Key, opts.ExcludePR); err != nil {
		return nil, err
	}
	cfg := p.cfg.Recall
	limits := recall.Limits{MinConfidence: cfg.MinConfidence, PerHunk: cfg.MaxPrecedents}
	if opts.All {
		limits.Depth = recall.All
	} else if opts.ForModel {
		limits.Depth = recall.Offered
	}
	choices, err := query.Find(ctx, limits)
	if err != nil || len(choices) == 0 {
		return nil, err
	}
	ids, matches := make([]int64, len(choices)), make(map[int64]finding.Match, len(choices))
	for i, choice := range choices {
		ids[i], matches[choice.OccurrenceID] = choice.OccurrenceID, choice.Match
	}
	precedents, err := p.store.PrecedentsByID(ctx, repo, ids)
	for i := range precedents {
		precedents[i].Match = matches[precedents[i].OccurrenceID]
	}
	return precedents, err
}

// embedQuery gives each batch the short timeout. So a hung provider costs a
// review one timeout, and a large change is not failed for its size.
func (p *Pipeline) embedQuery(ctx context.Context, e embed.Embedder, texts []scrub.Text) ([][]float32, error) {
	const batchSize = 128
	timeout := p.cfg.Recall.Timeout.Duration
	var vectors [][]float32
	for batch := range slices.Chunk(texts, batchSize) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		embedded, err := e.Embed(limited, batch)
		late := errors.Is(limited.Err(), context.DeadlineExceeded) && ctx.Err() == nil
		cancel()
		if err != nil && late {
			return nil, fault.New(fault.Timeout, "the embedding provider did not answer within %s", timeout).Transient().
				WithHint("check the provider, or raise recall.timeout")
		}
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, embedded...)
	}
	return vectors, nil
}
