package render

import (
	"fmt"

	"precedent/pipeline"
)

// Evaluation shows the result of `eval`; admissible says that it tried a remote model.
func Evaluation(page *Page, e pipeline.Evaluation, admissible bool) {
	replayed := Count(e.Comments, "comment")
	if e.Comments < e.Stored {
		replayed = fmt.Sprintf("%d of %d comments", e.Comments, e.Stored)
	}
	page.Line("%s: replayed %s from %s, with %s.", Bold.Of(e.Repo), replayed, Count(e.PullRequests, "pull request"), e.Embedder)
	page.Line("")
	for _, s := range e.Summary {
		page.Line("%s", Bold.Of(s.Headline))
		page.Line("  %s", s.Detail)
	}
	page.Line("")
	rows := [][]string{{"", "trials", "precedent", "vectors only"}}
	for _, m := range e.Measures {
		rows = append(rows, []string{m.Title, fmt.Sprint(m.Trials), percent(m.Hits, m.Trials), percent(m.BaselineHits, m.Trials)})
	}
	page.Table(rows)
	page.Line("")
	page.Line("%s", Dim.Of("Shown is to a person, and offered is to a review's model."))
	page.Line("%s", Dim.Of("The same point means alike prose, not counting words of the code. The report says how, and has examples."))
	page.Line("")
	page.Line("The gates check that the embedder works and that nothing leaks, not that memory is of use:")
	gates(page, e.Gates)
	page.Line("Report:   %s", e.Report)
	page.Line("Evidence: %s", e.Evidence)
	if e.Passed && admissible {
		page.Line("Read the report; then `precedent admit --draft` drafts a manifest from this evidence.")
	}
}

func percent(hits, trials int) string {
	if trials == 0 {
		return "-"
	}
	share := 100 * float64(hits) / float64(trials)
	if hits < trials {
		share = min(share, 99) // one miss in hundreds is still a miss
	}
	return fmt.Sprintf("%.0f%%", share)
}
