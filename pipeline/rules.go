package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/rules"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

type (
	// Learning is the progress of a task that learns rules.
	Learning = rules.Progress
	// LearningEstimate is what such a task would take.
	LearningEstimate = rules.Estimate
	// RuleEdit is a person's change to a rule.
	RuleEdit = rules.Edit
	// Handbook is a repo's rules as Markdown.
	Handbook = forge.Handbook
)

func (p *Pipeline) book() rules.Book {
	return rules.Book{Config: p.cfg, Store: p.store, Index: p.index, Models: p.models}
}

// RequestLearning queues a task that judges the repo's threads and learns its rules.
func (p *Pipeline) RequestLearning(ctx context.Context, name string) (taskID int64, err error) {
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return 0, err
	}
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		taskID, err = p.addTask(ctx, tx, StageLearn, struct{}{})
		return err
	})
	return taskID, err
}

// EstimateLearning calls no model, and stores nothing.
func (p *Pipeline) EstimateLearning(ctx context.Context, name string) (LearningEstimate, error) {
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return LearningEstimate{}, err
	}
	return p.book().Estimate(ctx, repo)
}

// LearnSlice judges threads and learns rules, for as long as the slice lasts.
func (p *Pipeline) LearnSlice(ctx context.Context, s Slice) (done bool, err error) {
	return p.book().Learn(ctx, slice.Slice(s))
}

const (
	// learnRest is how long new threads wait after the last learning, so that a busy day does not cost one for each.
	learnRest = 15 * time.Minute
	// learnAfterIndex is how often a new code index is reason enough to learn again.
	learnAfterIndex = 6 * time.Hour
)

// RequestDueLearning queues learning for the repos whose threads have changed,
// or were judged by an earlier version. Any number of workers may call it at any time.
func (p *Pipeline) RequestDueLearning(ctx context.Context) error {
	if !p.memoryOn() {
		return nil
	}
	repos, err := p.store.ReposToLearn(ctx, judge.Version, string(StageLearn), learnRest)
	for _, repo := range repos {
		err = errors.Join(err, p.learnNext(ctx, store.Fence{Repo: repo}, 0))
	}
	return err
}

// learnNext queues learning for a repo that has threads, at most once in a period unless that is 0.
func (p *Pipeline) learnNext(ctx context.Context, fence store.Fence, period time.Duration) error {
	if !p.memoryOn() {
		return nil
	}
	return p.store.Write(ctx, fence, func(tx *store.Tx) error {
		due, err := tx.HasThreads(ctx)
		if due && period > 0 {
			due, err = tx.ClaimDue(ctx, string(StageLearn), period)
		}
		if due && err == nil {
			_, err = p.addTask(ctx, tx, StageLearn, struct{}{})
		}
		return err
	})
}

// Rules lists a repo's rules, best first. With paths, it lists those in use that apply to any of them.
func (p *Pipeline) Rules(ctx context.Context, name string, paths ...string) ([]finding.Rule, error) {
	paths, err := rules.FromTop(paths)
	if err != nil {
		return nil, err
	}
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return nil, err
	}
	all, err := p.store.ShownRules(ctx, repo, nil, p.cfg.Privacy.Withholds)
	if err != nil {
		return nil, err
	}
	if len(paths) > 0 {
		all = slices.DeleteFunc(all, func(r finding.Rule) bool { return r.Status == finding.Retired || !rules.AppliesTo(r.Paths, paths) })
	}
	return all, p.store.CountRuleFindings(ctx, repo, all)
}

// Handbook words a repo's approved rules, and the best of the proposed ones.
func (p *Pipeline) Handbook(ctx context.Context, name string) (Handbook, error) {
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return Handbook{}, err
	}
	all, err := p.Rules(ctx, repo.Name)
	return forge.NewHandbook(repo.Name, all), err
}

// Rule returns one rule. The repo's name may be "", unless an import has put the id in several.
func (p *Pipeline) Rule(ctx context.Context, name, id string) (finding.Rule, error) {
	repo, err := p.repoOfRule(ctx, name, id)
	if err != nil {
		return finding.Rule{}, err
	}
	found, err := p.store.ShownRules(ctx, repo, []string{id}, p.cfg.Privacy.Withholds)
	if err != nil || len(found) == 0 {
		return finding.Rule{}, cmp.Or(err, rules.ErrNoRule(id))
	}
	err = p.store.CountRuleFindings(ctx, repo, found)
	return found[0], err
}

func (p *Pipeline) repoOfRule(ctx context.Context, name, id string) (store.Repo, error) {
	if !rules.ValidID(id) {
		return store.Repo{}, rules.ErrNoRule(id)
	}
	if name != "" {
		return p.store.Repo(ctx, name)
	}
	switch repos, err := p.store.ReposWithRule(ctx, id); {
	case err != nil || len(repos) == 0:
		return store.Repo{}, cmp.Or(err, rules.ErrNoRule(id))
	case len(repos) > 1:
		return store.Repo{}, fault.New(fault.Usage, "both %s and %s have a rule %s", repos[0].Name, repos[1].Name, id).WithHint("name the repo too")
	default:
		return repos[0], nil
	}
}

// AddRule stores a rule that a person wrote. If its pattern fails the backtest,
// it is kept without one, and its Backtest says why.
func (p *Pipeline) AddRule(ctx context.Context, name string, edit RuleEdit) (finding.Rule, error) {
	rule, err := rules.New(edit)
	if err != nil {
		return finding.Rule{}, err
	}
	repo, err := p.ensureRepo(ctx, name, false)
	if err != nil {
		return finding.Rule{}, err
	}
	id, err := p.book().Add(ctx, repo, rule)
	if err != nil {
		return finding.Rule{}, err
	}
	return p.Rule(ctx, repo.Name, id)
}

// EditRule approves, retires or edits a rule. Learning then leaves its text, paths and pattern alone.
func (p *Pipeline) EditRule(ctx context.Context, name, id string, edit RuleEdit) (finding.Rule, error) {
	repo, err := p.repoOfRule(ctx, name, id)
	if err == nil {
		_, err = p.Rule(ctx, repo.Name, id) // One that is hidden cannot be changed either.
	}
	if err == nil {
		err = p.book().Change(ctx, repo, id, edit)
	}
	if err != nil {
		return finding.Rule{}, err
	}
	return p.Rule(ctx, repo.Name, id)
}
