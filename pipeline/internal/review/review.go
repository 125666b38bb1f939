// Package review makes one pass over a change: it plans the calls, asks the
// model, and places the findings in the diff. It stores nothing.
package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/team"
)

// Reviewer is the model and the settings that a review uses.
type Reviewer struct {
	// Chat is not called if it names no model.
	Chat    *model.Client
	Budget  prompt.Budget
	Privacy config.Privacy
	// Verify has a second call try to refute the model's findings.
	Verify bool
}

// Change is everything that one pass of a review reads.
type Change struct {
	Order
	Description scrub.Text
	Omitted     []forge.Omitted
	Precedents  []finding.Precedent
	Rules       []finding.Rule
	// Changed, if set, reads a pull request's head for the files that Enclosing lacks.
	Changed FileReader
	// Related returns code that bears on some files of the change, but not the changed definitions
	// of the current ones. It and Tools are nil for a repo with no index.
	Related func(ctx context.Context, files []diff.File, maxTokens int, current ...string) []prompt.Excerpt
	Tools   []model.Tool
}

// lacksDiff reports whether the file may be among those that the forge left out.
func (ch Change) lacksDiff(path string) bool {
	listed := holds(ch.Files, path)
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
	// unverified is why a call to verify findings failed.
	unverified *fault.Error
	// operator is Privacy without the team's additions.
	operator config.Privacy
	// pending counts the changed lines that the model is to read.
	pending int
}

// Run reviews what the earlier result has not seen, and keeps that result's
// findings. A retry, a push and a force-push are all this one step. It always
// gives a result; what went wrong is in its Failure and its Files.
func (r Reviewer) Run(ctx context.Context, ch Change, earlier Result) Result {
	result := Result{URL: earlier.URL, Summary: earlier.Summary, Stats: earlier.Stats, Seen: map[string]plan.Seen{}}
	result.Stats.Model, result.Stats.Linter = r.Chat.Model, ch.Linted
	result.Team = ch.Team
	result.Team.Instructions = nil
	earlier = withMinor(earlier)
	p := &pass{
		Reviewer: r, Change: ch, operator: r.Privacy,
		collector: collector{files: ch.Files, result: &result, unlinted: map[string]string{}},
		failed:    map[string]*fault.Error{},
	}
	p.Privacy = ch.Team.Narrow(r.Privacy)
	p.sendable = slices.DeleteFunc(slices.Clone(ch.Files), func(file diff.File) bool { return Withheld(p.Privacy, file) })
	lint := p.readLint(ch.Lint)
	p.Linters = append(slices.Clone(ch.Linters), byRules)
	p.carry(earlier, p.Change)
	p.carryRefuted(earlier)
	for _, rule := range ch.Rules {
		p.addBroken(rule)
	}
	for _, f := range lint {
		p.addLinted(f)
	}
	// Set after the linter's findings: they are exact, so none is merged into an overlapping one.
	p.carried = len(result.Findings)
	earlier.Seen = p.carryUnplaced(earlier)

	var whole, pending []diff.File
	for _, file := range ch.Files {
		if p.skip(file) == "" && r.Chat.Model != "" {
			file = plan.WithoutOutputs(file)
			whole, pending = append(whole, file), append(pending, earlier.Seen[file.Path].Unseen(file))
		}
	}
	p.pending = changedLines(pending)
	for _, batch := range plan.Split(pending, p.Budget.Diff) {
		p.ask(ctx, batch, maxHalvings)
	}
	result.Summary = p.summary(earlier, p.pending, changedLines(whole))
	p.recordFiles(earlier)
	result.Notices = slices.Clone(p.Notices)
	p.applyTeam()
	p.reportVerification()
	p.sort()
	return result
}

// carryUnplaced keeps the earlier findings that have no place. No code shows whether
// one is fixed, so when its file changes it is dropped, and the model reads that file
// whole again. It returns what the model need not read.
func (p *pass) carryUnplaced(earlier Result) map[string]plan.Seen {
	seen := maps.Clone(earlier.Seen)
	for _, f := range earlier.Unplaced {
		_, wasRead := earlier.Seen[f.File]
		gone := wasRead && !p.changes(f.File) && !p.lacksDiff(f.File)
		changed := slices.ContainsFunc(p.Files, func(file diff.File) bool {
			return file.Path == f.File && len(earlier.Seen[f.File].Unseen(plan.WithoutOutputs(file)).Hunks) > 0
		})
		switch {
		case gone, f.Linter != "" && (slices.Contains(p.Linters, f.Linter) || !p.changes(f.File)):
		case f.Linter == "" && p.Chat.Model != "" && (changed || earlier.Seen == nil):
			delete(seen, f.File)
		default:
			p.result.Unplaced = append(p.result.Unplaced, f)
		}
	}
	return seen
}

// summary describes the whole change, though this pass may have read only a part:
// a small push leaves the earlier summary as it is, and a large one adds to it.
func (p *pass) summary(earlier Result, read, all int) scrub.Text {
	switch {
	case len(p.summaries) == 0:
	case read == all || earlier.Summary.IsZero():
		return scrub.Join(p.summaries, "\n\n")
	case earlier.Failure != nil || 3*read >= all:
		fresh := slices.DeleteFunc(p.summaries, func(s scrub.Text) bool { return strings.Contains(earlier.Summary.String(), s.String()) })
		return scrub.Join(append([]scrub.Text{earlier.Summary}, fresh...), "\n\n")
	}
	return earlier.Summary
}

func changedLines(files []diff.File) (n int) {
	for _, file := range files {
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				if line.Op != diff.Context {
					n++
				}
			}
		}
	}
	return n
}

func (p *pass) skip(file diff.File) string {
	switch {
	case Withheld(p.operator, file):
		return "never sent to a provider (privacy.never_send)"
	case p.Team.Ignores(file.Path):
		return "ignored by " + team.File
	case p.Team.SendNothing:
		return cmp.Or(plan.SkipByName(file.Path), heldBack)
	case p.teamWithholds(file):
		return "never sent to a provider (never_send in " + team.File + ")"
	}
	return plan.Skip(file)
}

// heldBack is the reason for a file that may be worth a review, and may be never-send.
const heldBack = "not sent, as never_send in " + team.File + " cannot be read"

// recordFiles gives every file its status, and records what the model has now read.
func (p *pass) recordFiles(earlier Result) {
	p.result.Stats.Unread = 0
	for _, file := range p.Files {
		entry := File{Path: file.Path, OldPath: file.OldPath, Status: FileReviewed, Reason: p.skip(file)}
		switch why := p.failed[file.Path]; {
		case entry.Reason != "":
			entry.Status = FileSkipped
		case why != nil:
			entry.Status, entry.Reason = FileFailed, why.Message
			p.result.Seen[file.Path] = earlier.Seen[file.Path]
		case p.Chat.Model != "":
			p.result.Seen[file.Path] = append(p.result.Seen[file.Path], plan.See(plan.WithoutOutputs(file))...)
		case p.Linted:
			entry.Reason = "by the linter alone: no model ran"
		default:
			entry.Status, entry.Reason = FileSkipped, NoModel
		}
		if why := p.unlinted[file.Path]; why != "" && entry.Status == FileReviewed {
			entry.Status, entry.Reason = FileFailed, why
			p.result.Stats.Unread++
		} else if entry.Reason == plan.NotInDiff || entry.Reason == heldBack {
			p.result.Stats.Unread++
		}
		p.result.Files = append(p.result.Files, entry)
	}
	for _, o := range p.Omitted {
		if plan.SkipByName(o.Path) == "" && (p.Team.SendNothing || !p.Privacy.Withholds(o.Path)) && !p.Team.Ignores(o.Path) {
			p.result.Stats.Unread += max(o.Unlisted, 1)
		}
		p.result.Files = append(p.result.Files, File{Path: o.Path, Status: FileSkipped, Reason: o.Reason})
	}
}
