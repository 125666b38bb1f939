package pipeline

import (
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
	"precedent/store"
)

// change is everything that one pass of a review reads.
type change struct {
	reviewOrder
	repo        store.Repo // zero without a store
	indexed     bool
	description scrub.Text
	omitted     []forge.Omitted
	precedents  []finding.Precedent
}

// lacksDiff reports whether the file may be among those that GitHub left out.
func (ch change) lacksDiff(path string) bool {
	listed := slices.ContainsFunc(ch.Files, func(file diff.File) bool { return file.Path == path })
	return slices.ContainsFunc(ch.omitted, func(o forge.Omitted) bool { return o.Path == path || o.Unlisted > 0 && !listed })
}

// examination is one pass of a review.
type examination struct {
	*Pipeline
	change
	collector
	budget    prompt.Budget
	summaries []scrub.Text
	failed    map[string]*fault.Error
	// halted is a failure that every further call would meet too.
	halted *fault.Error
}

// examine reviews what the earlier result has not seen, and keeps that result's
// findings. A retry, a push and a force-push are all this one step. It always
// gives a result; what went wrong is in its Failure and its Files.
func (p *Pipeline) examine(ctx context.Context, ch change, earlier reviewResult) reviewResult {
	result := reviewResult{URL: earlier.URL, Summary: earlier.Summary, Stats: earlier.Stats, Seen: map[string]plan.Seen{}}
	result.Stats.Model, result.Stats.Linter = p.cfg.Review.Model, ch.Linted
	e := &examination{
		Pipeline: p, change: ch,
		collector: collector{files: ch.Files, result: &result},
		budget:    prompt.NewBudget(p.cfg.Review.MaxInputTokens, p.cfg.Recall.MaxTokens),
		failed:    map[string]*fault.Error{},
	}
	e.carry(earlier, ch)
	for _, f := range ch.Lint {
		e.addLinted(f)
	}
	e.carried = len(result.Findings) // only now, as a linter's findings are exact, and never a rewording

	var pending []diff.File
	for _, file := range ch.Files {
		if e.skip(file) == "" && p.cfg.Review.Model != "" {
			pending = append(pending, earlier.Seen[file.Path].Unseen(file))
		}
	}
	for _, batch := range plan.Split(pending, e.budget.Diff) {
		e.ask(ctx, batch, maxHalvings)
	}
	if len(e.summaries) > 0 {
		result.Summary = scrub.Join(e.summaries, "\n\n")
	}
	e.account(earlier)
	e.sort()
	return result
}

func (e *examination) skip(file diff.File) string {
	if e.withholds(file) {
		return "never sent to a provider (privacy.never_send)"
	}
	return plan.Skip(file)
}

// account gives every file its status, and records what the model has now read.
func (e *examination) account(earlier reviewResult) {
	for _, file := range e.Files {
		entry := ReviewFile{Path: file.Path, OldPath: file.OldPath, Status: FileReviewed, Reason: e.skip(file)}
		switch why := e.failed[file.Path]; {
		case entry.Reason != "":
			entry.Status = FileSkipped
		case why != nil:
			entry.Status, entry.Reason = FileFailed, why.Message
			e.result.Seen[file.Path] = earlier.Seen[file.Path]
		case e.cfg.Review.Model != "":
			e.result.Seen[file.Path] = append(e.result.Seen[file.Path], plan.See(file)...)
		case e.Linted:
			entry.Reason = "by the linter alone: no model ran"
		default:
			entry.Status, entry.Reason = FileSkipped, "no model ran"
		}
		e.result.Files = append(e.result.Files, entry)
	}
	e.result.Stats.Unread = 0
	for _, o := range e.omitted {
		if plan.SkipByName(o.Path) == "" && !e.cfg.Privacy.Withholds(o.Path) {
			e.result.Stats.Unread += max(o.Unlisted, 1)
		}
		e.result.Files = append(e.result.Files, ReviewFile{Path: o.Path, Status: FileSkipped, Reason: o.Reason})
	}
}

// maxHalvings bounds the calls that a model which never finishes can cost.
const maxHalvings = 2

// ask has the model review one batch, or its halves if it was too much.
func (e *examination) ask(ctx context.Context, batch plan.Batch, halvings int) {
	why := e.halted
	if why == nil {
		why = fault.Scrubbed(store.Classify(e.call(ctx, batch)))
	}
	if why == nil {
		return
	}
	if why.Code == fault.ModelIncomplete && halvings > 0 {
		if halves := plan.Halve(batch); halves != nil {
			for _, half := range halves {
				e.ask(ctx, half, halvings-1)
			}
			return
		}
	}
	if !slices.Contains([]fault.Code{fault.ModelIncomplete, fault.ModelRefused, fault.ProviderMalformed}, why.Code) {
		e.halted = why
	}
	for _, file := range batch {
		e.failed[file.Path] = why
	}
	// While any failure is worth a retry, that one speaks for the review.
	if e.result.Failure == nil || why.Retryable {
		e.result.Failure = why
	}
}

func (e *examination) call(ctx context.Context, batch plan.Batch) (err error) {
	in := prompt.Input{Files: batch, Description: e.description, Guidelines: e.Guidelines, Precedents: precedentsOf(batch, e.precedents)}
	request := model.Request{System: prompt.System()}
	if e.indexed {
		if in.Code, err = e.codeContext(ctx, e.repo, batch, e.budget.Code); err != nil {
			// Like recall, the index only advises.
			e.log.Warn("reviewing without related code", "repo", e.repo.Name, "code", fault.From(err).Code)
		}
		request.Tools = e.codeTools(e.repo)
	}
	request.User = prompt.User(in, e.budget)

	answer, err := e.models.Chat(e.repo, e.models.Account(models.Review)).Review(ctx, request)
	stats := &e.result.Stats
	stats.ModelCalls += answer.Usage.Calls
	stats.InputTokens += answer.Usage.InputTokens
	stats.OutputTokens += answer.Usage.OutputTokens
	if err != nil {
		return err
	}
	if summary := answer.Summary.TrimSpace(); !summary.IsZero() && !slices.Contains(e.summaries, summary) {
		e.summaries = append(e.summaries, summary)
	}
	for _, f := range answer.Findings {
		e.addQuoted(f)
	}
	return nil
}

// precedentsOf keeps the precedents that matched a file of the batch, each
// pointing at that file.
func precedentsOf(batch plan.Batch, all []finding.Precedent) (kept []finding.Precedent) {
	for _, p := range all {
		p.Matched = slices.DeleteFunc(slices.Clone(p.Matched), func(m finding.Matched) bool {
			return !slices.ContainsFunc(batch, func(file diff.File) bool { return file.Path == m.File })
		})
		if len(p.Matched) > 0 {
			kept = append(kept, p)
		}
	}
	return kept
}
