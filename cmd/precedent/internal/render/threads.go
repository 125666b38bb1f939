package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/pipeline"
)

// Threads adds a page of the threads that `history` found.
func Threads(p *Page, h pipeline.History) {
	for _, t := range h.Threads {
		thread(p, t)
	}
	switch {
	case h.Total == 0:
		p.Line("No thread has all of these words.")
	case len(h.Threads) == h.Total:
		p.Line("%s", Dim.Of(Count(h.Total, "thread")))
	case h.NextOffset == 0:
		p.Line("%s", Dim.Of(fmt.Sprintf("%d of %s", len(h.Threads), Count(h.Total, "thread"))))
	default:
		p.Line("%s", Dim.Of(fmt.Sprintf("%d of %s; more with --offset %d", len(h.Threads), Count(h.Total, "thread"), h.NextOffset)))
	}
}

func thread(p *Page, t pipeline.HistoryThread) {
	place := t.File
	if t.Line > 0 {
		place = lineRange(t.File, t.Line, t.EndLine)
	}
	var facts string
	if t.PR != 0 {
		facts += fmt.Sprintf("  #%d", t.PR)
	}
	if !t.CreatedAt.IsZero() {
		facts += "  " + t.CreatedAt.Format(time.DateOnly)
	}
	p.Line("%s  %s%s", Cyan.Of(place), outcomeOf(t.Outcome), Dim.Of(facts))

	reason := scrub.Shorten(markdown.Gist(t.OutcomeNote), maxFixLen).String()
	for _, e := range t.Excerpts {
		label := cmp.Or(e.Author, e.In)
		if e.In == "reply" {
			label = "↳ " + label
		}
		runs := []any{Dim.Of(label + ":")}
		for _, run := range e.Runs {
			if run.Match {
				runs = append(runs, boldYellow.Of(run.Text))
			} else {
				runs = append(runs, run.Text)
			}
		}
		p.Line("  %s "+strings.Repeat("%s", len(e.Runs)), runs...)
		if strings.HasPrefix(e.Text, strings.TrimSuffix(reason, "…")) {
			reason = ""
		}
	}
	if t.Outcome == finding.Dismissed && reason != "" {
		p.Line("  %s %s", Dim.Of("→"), reason)
	}
	links(p, "  ", t.URL)
	p.Line("")
}

const boldYellow = Bold + ";" + Yellow
