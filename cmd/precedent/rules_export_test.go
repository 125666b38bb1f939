package main

import (
	"os"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
)

func TestRulesAreExportedIntoAFileOfTheUsers(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	const own, marker = "# Agents\r\n\r\nRun the tests.", "<!-- precedent:rules:end -->"
	path := h.write("AGENTS.md", own)
	export := func() (file string, changed bool) {
		t.Helper()
		changed = data[exportedRules](h, "rules", "export", "--repo", "acme/shop", "--into", "AGENTS.md").Changed
		raw, err := os.ReadFile(path)
		check(t, err)
		return string(raw), changed
	}
	h.fails(exitFailed, fault.NotFound, "rules", "export", "--repo", "acme/shop", "--into", "AGENTS.md")
	h.ok("rules", "add", "--repo", "acme/shop", "--text", "Keep money in cents.", "--path", "cart/**")
	odd := data[finding.Rule](h, "rules", "add", "--repo", "acme/shop", "--text", "```\n"+marker+"\nOdd `"+marker+"`", "--path", "a\n"+marker+"\nb")

	first, _ := export()
	wantWords(t, first, own+"\r\n\r\n<!-- precedent:rules:begin -->\r\n", "- In `cart/**`: Keep money in cents.\r\n", "Odd")
	if again, changed := export(); changed || again != first {
		t.Errorf("a second export gave:\n%s", again)
	}
	h.write("AGENTS.md", first+"More of ours.")
	h.ok("rules", "retire", odd.ID)
	if last, changed := export(); !changed || strings.Contains(last, "Odd") || !strings.HasPrefix(last, own) || !strings.HasSuffix(last, marker+"\r\nMore of ours.") {
		t.Errorf("after a retirement:\n%s", last)
	}

	wantWords(t, h.ok("rules", "export", "--repo", "acme/shop"), "## Review rules\n", "Keep money in cents.")
	wantWords(t, h.ok("rules", "export", "--repo", "acme/shop", "--into", "NEW.md"), "NEW.md now has 1 approved rule and 0 proposed.")
	for _, into := range []string{"", ".", "missing/AGENTS.md"} {
		h.fails(exitUsage, fault.Usage, "rules", "export", "--repo", "acme/shop", "--into", into)
	}
}
