// Package review makes one pass over a change: it plans the calls, asks the
// model, and places the findings in the diff. It stores nothing.
package review

import (
	"context"
	"slices"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
)

// Reviewer is the model and the settings that a review uses.
type Reviewer struct {
	// Chat is not called if it names no model.
	Chat    *model.Client
	Budget  prompt.Budget
	Privacy config.Privacy
}

// Change is everything that one pass of a review reads.
type Change struct {
	Order
	Description scrub.Text
	Omitted     []forge.Omitted
	Precedents  []finding.Precedent
	// Related returns code that bears on some files of the change. It and Tools
	// are nil for a repo with no index.
	Related func(ctx context.Context, files []diff.File, maxTokens int) []prompt.Excerpt
	Tools   []model.Tool
}

// lacksDiff reports whether the file may be among those that GitHub left out.
func (ch Change) lacksDiff(path string) bool {
	listed := slices.ContainsFunc(ch.Files, func(file diff.File) bool { return file.Path == path })
	return slices.ContainsFunc(ch.Omitted, func(o forge.Omitted) bool { return o.Path == path || o.Unlisted > 0 && !listed })
}

// pass is the state of one Run.
type pass struct {
	Reviewer
	Change
	collector
	summaries []scrub.Text
	failed    map[string]*fault.Error
	// halted is a failure that every further call would meet too.
	halted *fault.Error
}

// Run reviews what the earlier result has not seen, and keeps that result's
// findings. A retry, a push and a force-push are all this one step. It always
// gives a result; what went wrong is in its Failure and its Files.
func (r Reviewer) Run(ctx context.Context, ch Change, earlier Result) Result {
	result := Result{URL: earlier.URL, Summary: earlier.Summary, Stats: earlier.Stats, Seen: map[string]plan.Seen{}}
	result.Stats.Model, result.Stats.Linter = r.Chat.Model, ch.Linted
	p := &pass{
		Reviewer: r, Change: ch,
		collector: collector{files: ch.Files, result: &result},
		failed:    map[string]*fault.Error{},
	}
	p.carry(earlier, ch)
	for _, f := range ch.Lint {
		p.addLinted(f)
	}
	// Set after the linter's findings: they are exact, so none is merged into an overlapping one.
	p.carried = len(result.Findings)

	var pending []diff.File
	for _, file := range ch.Files {
		if p.skip(file) == "" && r.Chat.Model != "" {
			pending = append(pending, earlier.Seen[file.Path].Unseen(file))
		}
	}
	for _, batch := range plan.Split(pending, p.Budget.Diff) {
		p.ask(ctx, batch, maxHalvings)
	}
	if len(p.summaries) > 0 {
		result.Summary = scrub.Join(p.summaries, "\n\n")
	}
	p.recordFiles(earlier)
	p.sort()
	return result
}

func (p *pass) skip(file diff.File) string {
	if Withheld(p.Privacy, file) {
		return "never sent to a provider (privacy.never_send)"
	}
	return plan.Skip(file)
}

// recordFiles gives every file its status, and records what the model has now read.
func (p *pass) recordFiles(earlier Result) {
	for _, file := range p.Files {
		entry := File{Path: file.Path, OldPath: file.OldPath, Status: FileReviewed, Reason: p.skip(file)}
		switch why := p.failed[file.Path]; {
		case entry.Reason != "":
			entry.Status = FileSkipped
		case why != nil:
			entry.Status, entry.Reason = FileFailed, why.Message
			p.result.Seen[file.Path] = earlier.Seen[file.Path]
		case p.Chat.Model != "":
			p.result.Seen[file.Path] = append(p.result.Seen[file.Path], plan.See(file)...)
		case p.Linted:
			entry.Reason = "by the linter alone: no model ran"
		default:
			entry.Status, entry.Reason = FileSkipped, "no model ran"
		}
		p.result.Files = append(p.result.Files, entry)
	}
	p.result.Stats.Unread = 0
	for _, o := range p.Omitted {
		if plan.SkipByName(o.Path) == "" && !p.Privacy.Withholds(o.Path) {
			p.result.Stats.Unread += max(o.Unlisted, 1)
		}
		p.result.Files = append(p.result.Files, File{Path: o.Path, Status: FileSkipped, Reason: o.Reason})
	}
}

// maxHalvings bounds the calls that a model which never finishes can cost.
const maxHalvings = 2

// ask has the model review one batch, or its halves if it was too much.
func (p *pass) ask(ctx context.Context, batch plan.Batch, halvings int) {
	why := p.halted
	if why == nil {
		why = fault.Scrubbed(p.call(ctx, batch))
	}
	if why == nil {
		return
	}
	if why.Code == fault.ModelIncomplete && halvings > 0 {
		if halves := plan.Halve(batch); halves != nil {
			for _, half := range halves {
				p.ask(ctx, half, halvings-1)
			}
			return
		}
	}
	if !slices.Contains([]fault.Code{fault.ModelIncomplete, fault.ModelRefused, fault.ProviderMalformed}, why.Code) {
		p.halted = why
	}
	for _, file := range batch {
		p.failed[file.Path] = why
	}
	// Prefer a failure that is worth a retry, so that the review gets one.
	if p.result.Failure == nil || why.Retryable {
		p.result.Failure = why
	}
}

func (p *pass) call(ctx context.Context, batch plan.Batch) error {
	in := prompt.Input{Files: batch, Description: p.Description, Guidelines: p.Guidelines, Precedents: precedentsOf(batch, p.Precedents)}
	if p.Related != nil {
		in.Code = p.Related(ctx, batch, p.Budget.Code)
	}
	answer, usage, err := Format.Ask(ctx, p.Chat, model.Request{System: prompt.System(), User: prompt.User(in, p.Budget), Tools: p.Tools})
	stats := &p.result.Stats
	stats.ModelCalls += usage.Calls
	stats.InputTokens += usage.InputTokens
	stats.OutputTokens += usage.OutputTokens
	if err != nil {
		return err
	}
	if summary := answer.Summary.TrimSpace(); !summary.IsZero() && !slices.Contains(p.summaries, summary) {
		p.summaries = append(p.summaries, summary)
	}
	for _, f := range answer.Findings {
		p.addQuoted(f)
	}
	return nil
}

// precedentsOf keeps the precedents that matched a file of the batch, each
// pointing at that file.
func precedentsOf(batch plan.Batch, all []finding.Precedent) (kept []finding.Precedent) {
	for _, precedent := range all {
		precedent.Matched = slices.DeleteFunc(slices.Clone(precedent.Matched), func(m finding.Matched) bool {
			return !slices.ContainsFunc(batch, func(file diff.File) bool { return file.Path == m.File })
		})
		if len(precedent.Matched) > 0 {
			kept = append(kept, precedent)
		}
	}
	return kept
}
