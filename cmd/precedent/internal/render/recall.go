package render

import (
	"precedent/internal/finding"
	"precedent/pipeline"
)

// Recalled shows the result of the recall command.
func Recalled(page *Page, recalled pipeline.Recalled) {
	switch recalled.Status {
	case pipeline.RecallInjected:
		recalledGrounds(page, recalled)
	case pipeline.RecallNoMatches:
		page.Line("No precedents.")
		page.cause(recalled.Notice)
	case pipeline.RecallEmptyChange:
		page.Line("No precedents: the diff has no code to look up.")
	}
}

// recalledGrounds puts last what only --all lists, so that nobody takes it for a complaint about the change.
func recalledGrounds(page *Page, recalled pipeline.Recalled) {
	shown, offered := finding.Grounds{Precedents: recalled.Precedents, Rules: recalled.Rules}.Apart(false)
	groundsAlone(page, shown)
	if shown.Len() == 0 {
		page.Line("No rule matched, and no flaw is back.\n")
	}
	if len(offered.Rules) > 0 {
		page.Line("%s %s\n", Bold.Of("Not shown by a review: "+Count(len(offered.Rules), "rule")), Dim.Of("for these files, offered to a model as advice"))
		for _, r := range offered.Rules {
			page.Line("%s %s %s", Cyan.Of(r.ID), ruleText(r), Dim.Of("("+string(r.Status)+"; "+ruleOrigin(r)+")"))
		}
		page.Line("")
	}
	if len(offered.Precedents) > 0 {
		page.Line("%s %s\n", Bold.Of("Not shown by a review: "+Count(len(offered.Precedents), "precedent")), Dim.Of("whose flaw is not back; a model is offered the nearest"))
	}
	for _, p := range offered.Precedents {
		precedent(page, p)
	}
	moreGrounds(page, recalled.Unshown)
	page.trimEnd()
}
