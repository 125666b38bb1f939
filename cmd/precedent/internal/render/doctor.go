package render

import (
	"fmt"
	"strings"

	"precedent/pipeline"
)

// Checks lists what doctor found, with each mend under its check.
func Checks(page *Page, checks []pipeline.Check) {
	styles := map[pipeline.Health]Style{pipeline.Healthy: Green, pipeline.Unused: Dim, pipeline.Limited: Yellow, pipeline.Broken: Red}
	const statusWidth = 9
	nameWidth := 0
	for _, check := range checks {
		nameWidth = max(nameWidth, len(check.Name)+2)
	}
	for _, check := range checks {
		first, rest, _ := strings.Cut(check.Detail, "\n")
		page.Line("%s%s%s", styles[check.Status].Of(fmt.Sprintf("%-*s", statusWidth, check.Status)),
			Bold.Of(fmt.Sprintf("%-*s", nameWidth, check.Name)), first)
		for _, more := range []string{rest, check.Hint} {
			if more != "" {
				page.Block(strings.Repeat(" ", statusWidth+nameWidth), more, 0)
			}
		}
	}
}
