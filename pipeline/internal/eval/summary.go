package eval

import (
	"fmt"

	"precedent/pipeline/internal/admission"
)

// Statement is one thing that a maintainer should know before trusting memory.
type Statement struct {
	Headline string `json:"headline"`
	Detail   string `json:"detail"`
}

// Summary says how often precedent speaks, how often that is on code which has
// the fix, and how many repeated points it recalls. The terminal and the report lead with it.
func (r Result) Summary() []Statement {
	spoke := r.Evidence.Experiment.Spoke
	speaks := Statement{
		fmt.Sprintf("It speaks on %s real changes.", share(spoke)),
		fmt.Sprintf("A model is offered a precedent on %d. Each change is a passage that drew a comment, not a whole pull request.", r.Offered.Changes.Hits),
	}
	if spoke.Trials == 0 {
		speaks = Statement{"How often it speaks is not known.", "No comment here has an earlier pull request to recall from."}
	}
	return []Statement{speaks, r.Fixes.statement(), r.repeatsStatement()}
}

func (f Fixes) statement() Statement {
	if f.Trials == 0 {
		return Statement{
			"Whether it repeats a comment on fixed code is not known.",
			"No comment here has a known fix: a suggestion, or lines that a merge changed.",
		}
	}
	return Statement{
		fmt.Sprintf("On code that already has the fix, it repeats %s comments.", share(f.repeatRate())),
		fmt.Sprintf("A model is offered %d there. When the flagged code itself comes back, it shows %d of them.%s", f.Offered, f.Caught, caution(f.Trials, "fixes")),
	}
}

func (r Result) repeatsStatement() Statement {
	// seldom is the share under which a team should not count on it.
	const seldom = 0.15
	shown, offered := r.Evidence.Experiment.Scores.SamePoint, r.Offered.SamePoint
	if shown.Trials == 0 {
		return Statement{"The replay says nothing about repeated points.", "No comment here repeats an earlier one in alike words."}
	}
	s := Statement{
		fmt.Sprintf("It shows the earlier comment for %s points that read like a repeat.", share(shown)),
		fmt.Sprintf("A model is offered %d, %d of them only as the source of a rule.%s", offered.Hits, r.Offered.OnlyByRule, caution(shown.Trials, "repeats")),
	}
	if shown.Trials >= admission.MinTrials && shown.Share() < seldom {
		s.Detail += " With no model, do not count on it for points that recur on other code."
	}
	return s
}

func share(r admission.Rate) string { return fmt.Sprintf("%d of %d", r.Hits, r.Trials) }

func caution(trials int, what string) string {
	if trials >= admission.MinTrials {
		return ""
	}
	return " That is too few " + what + " to judge by."
}
