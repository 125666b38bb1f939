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
)

// Revision changes whenever the labels, the trials or the gates do. Admission depends on it.
const Revision = "eval-1"

// Memory is the product under test, on a database that starts empty.
type Memory interface {
	// Remember stores comments and makes them recallable.
	Remember(ctx context.Context, repo string, comments []finding.Occurrence) error
	// Import does the same for one comment as GitHub gives it, not yet scrubbed.
	Import(ctx context.Context, repo string, comment json.RawMessage) error
	Recall(ctx context.Context, repo string, change []diff.File, how Ranking) ([]finding.Precedent, error)
	// Prompt returns the user turn of a review.
	Prompt(change []diff.File, precedents []finding.Precedent) string
	// Sent reports whether the embedder has been given the text.
	Sent(text string) bool
}

// Ranking is a way to ask for precedents.
type Ranking int

// The rankings.
const (
	Shown       Ranking = iota // what a review would be given
	Ranked                     // the same, with no threshold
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
	Plan     admission.Plan
	Privacy  config.Privacy
	// Progress is told what is being measured.
	Progress func(note string)
}

// Result is the evidence, but for its time and settings, and the trials that a report shows.
type Result struct {
	Evidence admission.Evidence
	// Comments are those that were replayed.
	Comments []finding.Occurrence
	// Repeats are of the comments that repeated a point, and Changes of a sample of all.
	Repeats, Changes []Replay
	// Disguises are the renamed copies that were found.
	Disguises []Disguise
}

// Replay is a comment, and what recall made of its code.
type Replay struct {
	// At is the comment's place in Result.Comments.
	At int
	// Earlier is the one that was recalled, or else the latest to make the point.
	Earlier       finding.Occurrence
	Match         finding.Match
	Shown, Ranked bool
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
	flagged = spread(flagged, in.Plan.MaxCopies)
	// The probes come last, as they add comments of their own.
	for _, step := range []func(context.Context, []finding.Occurrence) error{
		r.replay, r.findCopies, r.leaveAlone, r.probePrompts, r.probeOtherRepo, r.probeSecrets, r.probeNeverSend,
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

// find returns the first wanted precedent among the top few, or nil.
func (r *run) find(ctx context.Context, change []diff.File, how Ranking, wanted func(finding.Precedent) bool) (*finding.Precedent, error) {
	precedents, err := r.memory.Recall(ctx, r.Repo, change, how)
	if i := slices.IndexFunc(precedents, wanted); err == nil && i >= 0 && i < topK {
		return &precedents[i], nil
	}
	return nil, err
}

// compare makes one trial of recall as configured and one of the baseline,
// and returns what the first found.
func (r *run) compare(ctx context.Context, change []diff.File, rate func(*admission.Scores) *admission.Rate, wanted func(finding.Precedent) bool) (*finding.Precedent, error) {
	nearest, err := r.find(ctx, change, VectorsOnly, wanted)
	if err != nil {
		return nil, err
	}
	shown, err := r.find(ctx, change, Shown, wanted)
	rate(&r.Evidence.Control).Add(nearest != nil)
	rate(&r.Evidence.Experiment.Scores).Add(shown != nil)
	return shown, err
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
			shown, err := r.compare(ctx, added(file, scrub.Clean(bury(copied, r.unrelated, n))), d.rate, wanted)
			if err != nil {
				return err
			}
			if shown != nil && d.name == "renamed" {
				r.Disguises = append(r.Disguises, Disguise{Code: copied, Precedent: *shown})
			}
		}
	}
	return nil
}

func (r *run) leaveAlone(ctx context.Context, _ []finding.Occurrence) error {
	r.Progress("trying unrelated code")
	for _, s := range r.unrelated {
		for how, rate := range map[Ranking]*admission.Rate{Shown: &r.Evidence.Experiment.Scores.Unrelated, VectorsOnly: &r.Evidence.Control.Unrelated} {
			precedents, err := r.memory.Recall(ctx, r.Repo, added(s.path, scrub.Clean(s.code)), how)
			if err != nil {
				return err
			}
			rate.Add(len(precedents) == 0)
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
