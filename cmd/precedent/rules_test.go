package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/testkit/faketeam"
	"precedent/pipeline"
)

func (h *home) rulesOfShop(flags ...string) []finding.Rule {
	h.t.Helper()
	return data[ruleList](h, append([]string{"rules", "--repo", faketeam.Repo}, flags...)...).Rules
}

func TestARuleFromLearningToRetirement(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.ok("backfill", "--from", h.write("history.jsonl", faketeam.File(faketeam.C.Threads(1, 3), faketeam.Python.Threads(4, 2))))
	wantWords(t, h.ok("rules", "learn", "--repo", faketeam.Repo, "--dry-run"), "5 threads", "costs nothing")
	wantWords(t, h.ok("rules", "learn", "--repo", faketeam.Repo), "2 rules, 2 with a pattern")
	wantWords(t, h.ok("rules", "--repo", faketeam.Repo), faketeam.C.Right, faketeam.Python.Right, "proposed", "#1001, #1002, #1003")

	forC := h.rulesOfShop("--path", "./lib/keys.h", "--path", "README.md")
	if len(forC) != 1 || len(forC[0].SourceIDs) != 3 {
		t.Fatalf("the rules for a header are %+v", forC)
	}
	id := forC[0].ID
	wantWords(t, h.ok("rules", "show", id), "/pull/1001#discussion_r1", "3 of 3 flagged", "0 of 3 fixes")

	h.write("change.diff", "--- /dev/null\n+++ b/lib/keys.c\n@@ -0,0 +1 @@\n+"+faketeam.C.Flawed("given")+"\n")
	wantWords(t, h.ok("rules", "approve", id), "approved")
	if r := h.run("review", "--repo", faketeam.Repo, "--diff", "change.diff", "--gate", "medium"); r.status != 3 {
		t.Errorf("the gate gave the exit status %d\n%s%s", r.status, r.stdout, r.stderr)
	}

	edited := data[finding.Rule](h, "rules", "edit", id, "--text", "Compare in constant time.", "--unless", `\bgiven\b`, "--path", "{lib,src}/**")
	if edited.Status != finding.Approved || edited.Pattern != forC[0].Pattern || !slices.Equal(edited.Paths, []string{"{lib,src}/**"}) {
		t.Errorf("the edit gave %+v", edited)
	}
	if broken := data[pipeline.Recalled](h, "recall", "--repo", faketeam.Repo, "--diff", "change.diff").Rules; len(broken) != 0 {
		t.Errorf("a line that the exception covers breaks %+v", broken)
	}
	wantWords(t, h.ok("rules", "edit", id, "--pattern", "", "--path", ""), "advice only", "all")

	h.ok("rules", "retire", id, "--repo", faketeam.Repo)
	wantWords(t, h.ok("rules", "learn", "--repo", faketeam.Repo), "1 rule,")
	if all := h.rulesOfShop(); len(all) != 2 || all[1].Status != finding.Retired || len(h.rulesOfShop("--path", "lib/keys.c")) != 0 {
		t.Errorf("after the retirement the rules are %+v", all)
	}
}

func TestAWrittenRuleIsScrubbedAndStaysText(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	secret := "ghp_" + "R7kq2Xv9LmT4bN8cW1zY6hJ3dF5gS0aPeUoI"
	add := []string{"rules", "add", "--repo", faketeam.Repo, "--text", "Never commit\n" + secret + " \x1b[2J", "--pattern", "eval\\(|\x1b]0;"}
	if out := h.ok(add...) + h.ok(add...) + h.ok("rules", "--repo", faketeam.Repo); strings.Contains(out, secret) || strings.Contains(out, "\x1b") {
		t.Errorf("the output is %q", out)
	}
	if all := h.rulesOfShop(); len(all) != 1 || all[0].Status != finding.Approved || all[0].Pattern == "" {
		t.Errorf("the rules are %+v", all)
	}
}

func TestWrongUsesOfRulesAreNamed(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	id := data[finding.Rule](h, "rules", "add", "--repo", faketeam.Repo, "--text", "Keep handlers short.").ID
	h.ok("rules", "add", "--repo", "acme/blog", "--text", "Write plainly.")
	add := "add --repo " + faketeam.Repo + " --text "
	for _, c := range []struct {
		args string
		code fault.Code
		says string
	}{
		{"", fault.Usage, "--repo"},
		{"learn", fault.Usage, "--repo"},
		{"lern --repo acme/shop", fault.Usage, "lern"},
		{"--repo acme/shoe", fault.NotFound, "acme/shoe"},
		{"learn --repo acme/shoe --dry-run", fault.NotFound, "acme/shoe"},
		{"show", fault.Usage, "one rule"},
		{"retire " + id + " " + id, fault.Usage, "one rule"},
		{"show r00000000", fault.NotFound, "r00000000"},
		{"approve 12", fault.NotFound, "precedent rules --repo"},
		{"retire --repo acme/blog " + id, fault.NotFound, id},
		{"edit " + id, fault.Usage, "--text"},
		{"edit " + id + " --text=", fault.InputInvalid, "text"},
		{"edit " + id + " --unless test", fault.InputInvalid, "needs a pattern"},
		{"add --repo acme/shop", fault.Usage, "--text"},
		{add + strings.Repeat("x", 1001), fault.InputInvalid, "1000 bytes"},
		{add + "T --pattern eval(", fault.InputInvalid, "missing closing )"},
		{add + "T --pattern .", fault.InputInvalid, "every line"},
		{add + "T --path src/[a", fault.InputInvalid, "not a glob"},
		{add + "T --path /etc", fault.InputInvalid, "top of the repo"},
		{add + "T --path !vendor", fault.InputInvalid, "not a glob"},
	} {
		status := 1
		if c.code == fault.Usage {
			status = 2
		}
		why := h.fails(status, c.code, append([]string{"rules"}, strings.Fields(c.args)...)...)
		wantWords(t, fmt.Sprintln(why.Message, why.Hint), c.says)
	}
	if all := h.rulesOfShop(); len(all) != 1 || all[0].Status != finding.Approved || all[0].Text.String() != "Keep handlers short." {
		t.Errorf("the rules became %+v", all)
	}
}
