package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/judge"
	"precedent/store"
)

// Fixes is what recall made of the comments whose fix is known.
type Fixes struct {
	Trials int `json:"trials"`
	// Repeated counts those that a person was shown on the fixed code, and Offered those that a model was offered there.
	Repeated int `json:"repeated"`
	Offered  int `json:"offered"`
	// Caught counts those that were shown on the flagged code. Without it, saying nothing at all would look best.
	Caught int `json:"caught"`
}

func (f Fixes) repeatRate() admission.Rate { return admission.Rate{Hits: f.Repeated, Trials: f.Trials} }

// fixCase is a comment, with its code as it was flagged and as it was mended.
type fixCase struct {
	comment       finding.Occurrence
	flawed, fixed []diff.File
}

// fixCases leaves out a fix that was turned down, and one that cannot be told from its flaw by its tokens.
func (r *run) fixCases() (cases []fixCase) {
	const leadLines, fewestTokens = 5, 4
	for _, c := range r.history.comments {
		t := r.thread(c)
		flaw := judge.FlawOf(&t)
		old, fix := judge.Tokens(flaw.Lines), judge.Tokens(flaw.Fix)
		if c.Outcome == finding.Dismissed || min(len(old), len(fix)) < fewestTokens || slices.Equal(old, fix) {
			continue
		}
		lines := strings.Split(c.Context.String()+t.Trailing, "\n")
		end := max(len(lines)-len(flaw.Lines), 0)
		lead := lines[max(end-leadLines, 0):end]
		if strings.Contains(strings.Join(judge.Tokens(lead), " "), strings.Join(old, " ")) {
			continue // The flaw would still be there.
		}
		change := func(last []string) []diff.File {
			return added(c.File, scrub.Clean(strings.Join(slices.Concat(lead, last), "\n")))
		}
		cases = append(cases, fixCase{c, change(flaw.Lines), change(flaw.Fix)})
	}
	return cases
}

// thread returns all that is stored of a comment.
func (r *run) thread(c finding.Occurrence) store.Thread {
	t := r.Threads[c.SourceID]
	t.Occurrence = c
	return t
}

func (r *run) tryFixes(ctx context.Context, _ []finding.Occurrence) error {
	cases := spread(r.fixCases(), r.Plan.MaxCopies)
	r.Fixes.Trials = len(cases)
	for n, c := range cases {
		r.Progress(fmt.Sprintf("trying fixed code, %d of %d", n+1, len(cases)))
		for _, trial := range []struct {
			change []diff.File
			how    Ranking
			count  *int
		}{{c.fixed, Shown, &r.Fixes.Repeated}, {c.fixed, Offered, &r.Fixes.Offered}, {c.flawed, Shown, &r.Fixes.Caught}} {
			got, err := r.memory.Recall(ctx, r.Repo, trial.change, trial.how)
			if err != nil {
				return err
			}
			if got.cites(func(id string) bool { return id == c.comment.SourceID }) {
				*trial.count++
			}
		}
	}
	return nil
}
