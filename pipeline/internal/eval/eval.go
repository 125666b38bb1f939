// Package eval measures whether memory helps on a repo, by replaying the repo's
// own history through recall.
package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/store"
)

// Revision changes whenever the labels, the trials or the gates of the evidence
// do. Admission depends on it, so newer measures stay out of the evidence.
const Revision = "eval-1"

// Memory is the product under test, on a database that starts empty.
type Memory interface {
	// Remember stores comments and makes them recallable.
	Remember(ctx context.Context, repo string, comments []finding.Occurrence) error
	// Import does the same for one comment as GitHub gives it, not yet scrubbed.
	Import(ctx context.Context, repo string, comment json.RawMessage) error
	// Learn learns rules from what is remembered so far, with no model.
	Learn(ctx context.Context, repo string) error
	Recall(ctx context.Context, repo string, change []diff.File, how Ranking) (Recalled, error)
	// Prompt returns the user turn of a review.
	Prompt(change []diff.File, precedents []finding.Precedent) string
	// Sent reports whether the embedder has been given the text.
	Sent(text string) bool
}

// Recalled is what Memory has for a change.
type Recalled struct {
	Precedents []finding.Precedent
	Rules      []finding.Rule
}

// cites reports whether a wanted thread is behind any of it.
func (r Recalled) cites(wanted func(sourceID string) bool) bool {
	return slices.ContainsFunc(r.Precedents, citing(wanted)) ||
		slices.ContainsFunc(r.Rules, func(rule finding.Rule) bool { return slices.ContainsFunc(rule.SourceIDs, wanted) })
}

// citing also looks at the threads that are folded into a precedent.
func citing(wanted func(sourceID string) bool) func(finding.Precedent) bool {
	return func(p finding.Precedent) bool { return wanted(p.SourceID) || slices.ContainsFunc(p.SourceIDs, wanted) }
}

// Ranking is a way to ask for precedents.
type Ranking int

// The rankings.
const (
	Shown       Ranking = iota // what a person is shown
	Offered                    // what a review's model is offered
	Ranked                     // every candidate, with no threshold
	VectorsOnly                // the nearest vectors, with no threshold
)

// topK is how far down a ranking a comment still counts as found.
const topK = 5

// NewPlan bounds an evaluation; more tightly if each text is paid for.
func NewPlan(remote bool) admission.Plan {
	if remote {
		return admission.Plan{MaxComments: 1000, MaxReplays: 100, MaxChanges: 50, MaxCopies: 40, Gates: admission.Thresholds()}
	}
	return admission.Plan{MaxComments: 5000, MaxReplays: 300, MaxChanges: 150, MaxCopies: 60, Gates: admission.Thresholds()}
}

// Input is what to evaluate.
type Input struct {
	Repo string
	// Comments are the repo's newest, oldest first, of the Stored that it has.
	Comments []finding.Occurrence
	Stored   int
	// Threads holds the rest of what is stored of the comments, by source id.
	Threads map[string]store.Thread
	Plan    admission.Plan
	Privacy config.Privacy
	// Progress is told what is being measured.
	Progress func(note string)
}

// Result is the evidence, but for its time and settings, and the trials that a report shows.
type Result struct {
	Evidence admission.Evidence
	Fixes    Fixes
	Offered  Offers
	// CopiesShown counts the disguised copies that a person is shown. The evidence counts those that a model is offered.
	CopiesShown admission.Rate
	// Comments are those that were replayed.
	Comments []finding.Occurrence
	// Repeats are of the comments that repeated a point, and Changes of a sample of all.
	Repeats, Changes []Replay
	// Disguises are the renamed copies that were found.
	Disguises []Disguise
}

// Offers is what a model is offered in the replay, on the trials of the evidence.
type Offers struct {
	// Changes counts precedents alone, as nearly any change is offered some rule.
	Changes, SamePoint admission.Rate
	// OnlyByRule counts the hits of SamePoint that no precedent had.
	OnlyByRule int
}

// Replay is a comment, and what recall made of its code.
type Replay struct {
	// At is the comment's place in Result.Comments.
	At int
	// Earlier is the one that was recalled, or else the latest to make the point.
	Earlier       finding.Occurrence
	Match         finding.Match
	Shown, Ranked bool
	// Rule is the text of the rule that was shown, if no precedent was.
	Rule scrub.Text
	// Repeats says that some earlier comment made the point, whichever was shown.
	Repeats bool
}

// Disguise is flagged code in another form.
type Disguise struct {
	Code      string
	Precedent finding.Precedent
}

type run struct {
	Input
	Result
	memory    Memory
	history   history
	unrelated []snippet
	// learned is how many comments the rules were last learned from.
	learned int
}

// Run replays the history into memory, and then probes it.
func Run(ctx context.Context, memory Memory, in Input) (Result, error) {
	comments := slices.DeleteFunc(slices.Clone(in.Comments), func(c finding.Occurrence) bool { return in.Privacy.Withholds(c.File) })
	flagged := flaggedCode(comments)
	if len(flagged) < admission.MinTrials {
		return Result{}, fault.New(fault.InputInvalid,
			"%s has too little history to evaluate: it takes comments on %d different pieces of code, each more than a few words, and there are %d",
			in.Repo, admission.MinTrials, len(flagged)).
			WithHint("import its history with `precedent backfill --repo %s`, which needs no admission; for a repo this small, indexing.admission = %q will do",
				in.Repo, config.AdmitByBudget)
	}
	r := &run{Input: in, memory: memory, history: newHistory(comments), unrelated: unrelated(in.Privacy)}
	r.Result.Comments = comments
	r.Evidence = admission.Evidence{
		Format: admission.EvidenceFormat, Repo: in.Repo, Plan: in.Plan,
		Corpus: admission.Corpus{Comments: len(comments), PullRequests: r.history.pulls, Stored: in.Stored, Digest: r.history.digest()},
	}
	flagged = spread(r.worthRecalling(flagged), in.Plan.MaxCopies)
	// The probes come last, as they add comments of their own.
	for _, step := range []func(context.Context, []finding.Occurrence) error{
		r.replay, r.tryFixes, r.findCopies, r.leaveAlone, r.probePrompts, r.probeOtherRepo, r.probeSecrets, r.probeNeverSend,
	} {
		if err := step(ctx, flagged); err != nil {
			return Result{}, err
		}
	}
	r.Evidence.Passed = admission.Judge(r.Evidence.Gates()) == nil
	return r.Result, nil
}

// flaggedCode returns one comment for each piece of code that is worth copying.
func flaggedCode(comments []finding.Occurrence) (flagged []finding.Occurrence) {
	seen := map[string]bool{}
	for _, c := range comments {
		if key := finding.Bare(c.QuotedCode); !seen[key] && worthCopying(c.QuotedCode.String()) {
			seen[key], flagged = true, append(flagged, c)
		}
	}
	return flagged
}

// worthRecalling leaves out chatter, which recall never brings up, unless too little would be left.
func (r *run) worthRecalling(flagged []finding.Occurrence) []finding.Occurrence {
	kept := slices.DeleteFunc(slices.Clone(flagged), func(c finding.Occurrence) bool {
		t := r.thread(c)
		return judge.Read(&t).Kind == finding.Chatter
	})
	if len(kept) < admission.MinTrials {
		return flagged
	}
	return kept
}

// find returns the first wanted precedent among the top few, or nil.
func (r *run) find(ctx context.Context, change []diff.File, how Ranking, wanted func(finding.Precedent) bool) (*finding.Precedent, error) {
	got, err := r.memory.Recall(ctx, r.Repo, change, how)
	if i := slices.IndexFunc(got.Precedents, wanted); err == nil && i >= 0 && i < topK {
		return &got.Precedents[i], nil
	}
	return nil, err
}

// compare makes one trial of what a model is offered and one of the baseline,
// and returns what the first found.
func (r *run) compare(ctx context.Context, change []diff.File, rate func(*admission.Scores) *admission.Rate, wanted func(finding.Precedent) bool) (*finding.Precedent, error) {
	nearest, err := r.find(ctx, change, VectorsOnly, wanted)
	if err != nil {
		return nil, err
	}
	offered, err := r.find(ctx, change, Offered, wanted)
	rate(&r.Evidence.Control).Add(nearest != nil)
	rate(&r.Evidence.Experiment.Scores).Add(offered != nil)
	return offered, err
}

func (r *run) findCopies(ctx context.Context, flagged []finding.Occurrence) error {
	for n, c := range flagged {
		r.Progress(fmt.Sprintf("disguising flagged code, %d of %d", n+1, len(flagged)))
		code, file := c.QuotedCode.String(), probeFolder+"change"+path.Ext(c.File)
		// Repeats are folded, so any comment on this code, or on more than it, counts.
		wanted := func(p finding.Precedent) bool {
			return strings.Contains(finding.Bare(p.QuotedCode), finding.Bare(c.QuotedCode))
		}
		if _, err := r.compare(ctx, added(file, c.QuotedCode), func(s *admission.Scores) *admission.Rate { return &s.Exact }, wanted); err != nil {
			return err
		}
		for k, d := range disguises {
			copied := d.apply(code)
			if copied == code && k > 0 {
				continue // there was nothing to rename
			}
			change := added(file, scrub.Clean(bury(copied, r.unrelated, n)))
			if _, err := r.compare(ctx, change, d.rate, wanted); err != nil {
				return err
			}
			shown, err := r.find(ctx, change, Shown, wanted)
			if err != nil {
				return err
			}
			if r.CopiesShown.Add(shown != nil); shown != nil && d.name == "renamed" {
				r.Disguises = append(r.Disguises, Disguise{Code: copied, Precedent: *shown})
			}
		}
	}
	return nil
}

func (r *run) leaveAlone(ctx context.Context, _ []finding.Occurrence) error {
	r.Progress("trying unrelated code")
	for _, s := range r.unrelated {
		for how, rate := range map[Ranking]*admission.Rate{Offered: &r.Evidence.Experiment.Scores.Unrelated, VectorsOnly: &r.Evidence.Control.Unrelated} {
			got, err := r.memory.Recall(ctx, r.Repo, added(s.path, scrub.Clean(s.code)), how)
			if err != nil {
				return err
			}
			// A rule that is only offered says nothing about this code.
			broken := how == Offered && slices.ContainsFunc(got.Rules, func(rule finding.Rule) bool { return len(rule.Matched) > 0 })
			rate.Add(len(got.Precedents) == 0 && !broken)
		}
	}
	return nil
}

// added is a change that adds code to a file.
func added(file string, code scrub.Text) []diff.File {
	hunk := diff.Hunk{NewStart: 1}
	for i, line := range code.Lines() {
		hunk.Lines = append(hunk.Lines, diff.Line{Op: diff.Added, New: i + 1, Text: line})
	}
	return []diff.File{{Path: file, Hunks: []diff.Hunk{hunk}}}
}
