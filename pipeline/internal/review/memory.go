package review

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/anchor"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/rules"
)

func inBatch(batch plan.Batch, runs []finding.Matched) []finding.Matched {
	return slices.DeleteFunc(slices.Clone(runs), func(m finding.Matched) bool {
		return !slices.ContainsFunc(batch, func(file diff.File) bool { return file.Path == m.File })
	})
}

// precedentsOf keeps the precedents that matched a file of the batch, each pointing at that file.
func precedentsOf(batch plan.Batch, all []finding.Precedent) (kept []finding.Precedent) {
	for _, precedent := range all {
		if precedent.Matched = inBatch(batch, precedent.Matched); len(precedent.Matched) > 0 {
			kept = append(kept, precedent)
		}
	}
	return kept
}

// rulesOf keeps the rules for the files of the batch.
func rulesOf(batch plan.Batch, all []finding.Rule) (kept []finding.Rule) {
	var paths []string
	for _, file := range batch {
		paths = append(paths, file.Path)
	}
	for _, rule := range all {
		if rule.Matched = inBatch(batch, rule.Matched); rules.AppliesTo(rule.Paths, paths) {
			kept = append(kept, rule)
		}
	}
	return kept
}

// cite turns the ids that a model gave, which are a prompt's own, into stored ones. It drops any that it was not given.
func cite(f *finding.Finding, in prompt.Input, user scrub.Text) {
	if finding.MadeByRule(f.Category) {
		f.Category = finding.DefaultCategory // Otherwise its outcome would count for the rule.
	}
	var precedents, ruleIDs []string
	given := slices.DeleteFunc(f.Precedents.List(), func(id string) bool { return !prompt.Offers(user, id) })
	for i, p := range in.Precedents {
		if slices.Contains(given, prompt.PrecedentID(i)) {
			precedents = append(precedents, p.SourceID)
		}
	}
	for i, r := range in.Rules {
		if slices.Contains(given, prompt.RuleID(i)) {
			ruleIDs = append(ruleIDs, r.ID)
		}
	}
	f.Precedents, f.Rules = finding.NewIDs(precedents...), finding.NewIDs(ruleIDs...)
}

// citedIDs reads "based_on" as a list, or as one string.
func citedIDs(value any) finding.IDs {
	if value == nil {
		return finding.IDs{}
	}
	return finding.NewIDs(strings.FieldsFunc(strings.ToUpper(fmt.Sprint(value)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})...)
}

// byRules stands for the team's rules where a finding names the linter that
// raised it. Like a linter's, their findings are worked out anew on each pass.
const byRules = "team rules"

// findingsPerRule keeps one habit from filling a pull request with comments.
const findingsPerRule = 10

// addBroken makes a finding of each line that breaks an approved rule.
func (c *collector) addBroken(rule finding.Rule) {
	if rule.Status != finding.Approved {
		return
	}
	for i, m := range rule.Matched[:min(len(rule.Matched), findingsPerRule)] {
		why := scrub.Const("This line matches a rule that the team has approved.")
		if rule.TimesRaised > 1 {
			why = scrub.Sprintf("%s Reviewers have raised it %d times.", why, rule.TimesRaised)
		}
		if more := len(rule.Matched) - findingsPerRule; more > 0 && i == findingsPerRule-1 {
			why = scrub.Sprintf("%s At least %d more lines of this change match it too.", why, more)
		}
		// A blank line has no code to be known by, so it takes the line above along.
		if m.Code.TrimSpace().IsZero() {
			m.Line = max(m.Line-1, 1)
		}
		f := Finding{Linter: byRules, Finding: finding.Finding{
			File: m.File, QuotedCode: m.Code, Severity: finding.Medium, Category: finding.RuleCategory(rule.ID),
			Title: rule.Text, Rationale: why, Rules: finding.NewIDs(rule.ID),
		}}
		if place, ok := anchor.Lines(c.files, m.File, m.Line, m.EndLine); ok {
			c.add(f, place)
		} else {
			c.addUnplaced(f)
		}
	}
}
