package render

import (
	"fmt"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/money"
	"precedent/pipeline"
	"precedent/store"
)

// Rules lists a repo's rules.
func Rules(page *Page, repo string, rules []finding.Rule) {
	if len(rules) == 0 {
		page.Line("No rules. `precedent rules learn --repo %s` finds the points that were raised on two or more pull requests.", repo)
	}
	for i, r := range rules {
		if i > 0 {
			page.Line("")
		}
		ruleHead(page, r)
		if r.Pattern != "" {
			page.Line("  %s %s", Dim.Of("pattern"), r.Pattern)
		}
	}
}

func ruleHead(page *Page, r finding.Rule) {
	page.Line("%s %s", Cyan.Of(r.ID), Bold.Of(ruleText(r)))
	page.Line("  %s; %s", ruleStatus(r), ruleOrigin(r))
	if !r.Example.IsZero() {
		page.Block("  │ ", r.Example.String(), 0)
	}
	if !r.Quote.IsZero() {
		page.Line("  “%s”", r.Quote)
	}
	if !r.Reason.IsZero() {
		page.Block("  → ", r.Reason.String(), 4)
	}
	if r.ShouldRetire {
		page.Line("  %s the team dismissed %d of its %s.", Yellow.Of("Retire it?"), r.Dismissed, Count(r.Dismissed+r.Accepted, "decided finding"))
	}
}

func ruleText(r finding.Rule) string {
	if r.DoNotRaise {
		return "Do not raise: " + r.Text.String()
	}
	return r.Text.String()
}

func ruleStatus(r finding.Rule) Styled {
	if r.Status == finding.Approved {
		return Green.Of(r.Status)
	}
	return Dim.Of(r.Status)
}

func ruleOrigin(r finding.Rule) string {
	const mostPulls = 6
	if r.TimesRaised == 0 {
		return "written down by a person"
	}
	var pulls []string
	for _, pr := range r.PullRequests[max(len(r.PullRequests)-mostPulls, 0):] {
		pulls = append(pulls, fmt.Sprintf("#%d", pr))
	}
	origin := "raised " + Count(r.TimesRaised, "time")
	switch {
	case len(pulls) == 0:
		return origin
	case len(pulls) < r.TimesRaised:
		return origin + ", as in " + strings.Join(pulls, ", ")
	}
	return origin + ", in " + strings.Join(pulls, ", ")
}

// Rule shows one rule in full.
func Rule(page *Page, r finding.Rule) {
	ruleHead(page, r)
	for _, link := range r.Links {
		page.Line("  %s", Dim.Of(link))
	}
	rows := [][]string{{"  repo", r.Repo}, {"  paths", "all"}, {"  pattern", "none, so the rule is advice only"}}
	if len(r.Paths) > 0 {
		rows[1][1] = strings.Join(r.Paths, " ")
	}
	if r.Pattern != "" {
		rows[2][1] = r.Pattern
	}
	if r.Unless != "" {
		rows = append(rows, []string{"  unless", r.Unless})
	}
	if b := r.Backtest; b != nil {
		rows = append(rows, []string{"  backtest", b.Summary()})
	}
	if r.Accepted+r.Dismissed > 0 {
		rows = append(rows, []string{"  findings", fmt.Sprintf("%d accepted, %d dismissed", r.Accepted, r.Dismissed)})
	}
	if len(r.SourceIDs) > 0 {
		rows = append(rows, []string{"  threads", strings.Join(r.SourceIDs, " ")})
	}
	page.Line("")
	page.Table(rows)
}

// Learning shows what a task that learns rules has done.
func Learning(page *Page, task pipeline.TaskState, l pipeline.Learning) {
	if task.Status == store.Queued {
		page.Line("%s: learning is queued as task %d.", task.Repo, task.ID)
		return
	}
	read := ""
	if l.Distilled > 0 {
		read = fmt.Sprintf(", and the model read %d", l.Distilled)
	}
	page.Line("%s: %s, %d with a pattern; judged %s%s.", task.Repo, Count(l.Rules, "rule"), l.Patterns, Count(l.Judged, "new or changed thread"), read)
	if l.Waiting != nil {
		page.Line("%s %s", Yellow.Of("The rest waits:"), l.Waiting.Message)
		page.Block("  ", l.Waiting.Hint, 0)
	}
}

// LearningEstimate shows a dry run of learning.
func LearningEstimate(page *Page, e pipeline.LearningEstimate, distil bool) {
	if !distil {
		page.Line("Would learn from %s. No model is used, so it costs nothing and nothing leaves the machine.", Count(e.Threads, "thread"))
		return
	}
	page.Line("Would send %d of %s to the model: about %s, %d tokens in and %d out, costing %s.",
		e.ToDistil, Count(e.Threads, "thread"), Count(e.Calls, "call"), e.InputTokens, e.OutputTokens, money.Dollars(e.USD))
	if e.MaxUSDPerDay > 0 && e.USD > e.MaxUSDPerDay {
		page.Line("At %s a day, that takes more than one day.", money.Dollars(e.MaxUSDPerDay))
	}
}
