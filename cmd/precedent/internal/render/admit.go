package render

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"precedent/pipeline"
)

// Admission shows the result of `admit`. A refusal's cause is left to the error.
func Admission(page *Page, a pipeline.Admission, configDir string) {
	gates(page, a.Gates)
	terms := fmt.Sprintf("%s, through %s, for at most $%v a day", strings.ReplaceAll(strings.Join(a.Repos, ", "), "*/*", "every repo"), a.Model, a.MaxUSDPerDay)
	switch a.State {
	case "not_needed":
		page.Line("The local embedder sends nothing out, and needs no admission.")
	case "drafted":
		page.Line("Drafted a manifest for %s.", terms)
		page.Line("Nothing is admitted by a draft. Read it with the evaluation's report; if you approve,")
		page.Line("put these under [indexing] in config.toml, and run `precedent admit` again:")
		page.Line("")
		page.Line("  manifest = %s", asSetting(a.Manifest, configDir))
		page.Line("  evidence = %s", asSetting(a.Evidence, configDir))
	case "admitted":
		page.Line("%s by %s: %s.", Green.Of("Admitted"), a.Mode, terms)
		if a.Resumed > 0 {
			page.Line("Woke %s, for a worker to carry on.", Count(a.Resumed, "paused task"))
		}
		page.Line("Restart any worker that began with other settings; a backfill then embeds the findings that wait.")
	}
}

// asSetting writes a path as config.toml takes it: from its own folder, if it can.
func asSetting(path, configDir string) string {
	if dir, err := filepath.Abs(configDir); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return strconv.Quote(path)
}

func gates(page *Page, gates []pipeline.Gate) {
	for _, g := range gates {
		status, needs := Green.Of("passed "), fmt.Sprintf("needs %.0f%%", 100*g.Needs)
		switch g.Status {
		case "failed":
			status = Red.Of("failed ")
		case "skipped":
			status, needs = Dim.Of("skipped"), "too little to judge by"
		}
		page.Line("%s  %-50s %12s  %s", status, g.Title, fmt.Sprintf("%d of %d", g.Hits, g.Trials), Dim.Of(needs))
	}
	if len(gates) > 0 {
		page.Line("")
	}
}
