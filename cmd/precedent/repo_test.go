package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegitlab"
	"precedent/internal/testkit/gittest"
	"precedent/pipeline"
)

// workForge is never contacted.
const workForge = "[[forge]]\nname = 'work'\nkind = 'gitlab'\nurl = 'https://git.corp.example'\n"

// enterCheckout makes a new checkout the working folder. Its settings come in pairs.
func (h *home) enterCheckout(settings ...string) *gittest.Repo {
	git := gittest.New(h.t)
	for pair := range slices.Chunk(settings, 2) {
		git.Git("config", pair[0], pair[1])
	}
	h.dir = git.Dir
	return git
}

func TestADotIsTheRepoOfTheCheckout(t *testing.T) {
	t.Parallel()
	const origin, upstream, fork, shop = "remote.origin.url", "remote.upstream.url", "git@github.com:me/shop.git", "https://github.com/acme/shop"
	h := newHome(t, workForge)
	for _, test := range []struct {
		settings      []string
		repo, problem string
	}{
		{[]string{origin, "ssh://git@git.corp.example:2222/group/sub/shop.git"}, "work/group/sub/shop", ""},
		{[]string{origin, "git@elsewhere.example:group/sub/shop.git"}, "sub/shop", ""},
		{[]string{origin, "corp:group/sub/shop", "url.https://git.corp.example/.insteadOf", "corp:"}, "work/group/sub/shop", ""},
		{[]string{origin, fork, upstream, shop}, "acme/shop", ""},
		{[]string{origin, fork, upstream, shop, "precedent.repo", "Me/Shop"}, "me/shop", ""},
		{[]string{"remote.a.b.url", shop, "remote.backup.url", "/srv/git/shop"}, "acme/shop", ""},
		{[]string{"remote.a.url", shop, "remote.b.url", fork}, "", "acme/shop, me/shop"},
		{[]string{origin, "https://me:hunter2@git.corp.example/shop"}, "", "remote origin: the address names no repo"},
		{[]string{"precedent.repo", "shop"}, "", "precedent.repo"},
		{nil, "", "no remote"},
	} {
		h.enterCheckout(test.settings...)
		if test.problem != "" {
			if err := h.fails(exitUsage, fault.Usage, "jobs", "--repo", "."); !strings.Contains(err.Message, test.problem) || strings.Contains(err.Message, "hunter2") {
				t.Errorf("%v: %s", test.settings, err.Message)
			}
		} else if got := data[pipeline.Review](h, "review", "--staged", "--repo", ".").Repo; got != test.repo {
			t.Errorf("%v: got %s, want %s", test.settings, got, test.repo)
		}
	}
}

func TestEveryRepoFlagTakesADot(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	h.enterCheckout()
	var walk func(path []string, commands []*cli.Command)
	walk = func(path []string, commands []*cli.Command) {
		for _, cmd := range commands {
			line := append(slices.Clone(path), cmd.Name)
			if takesValue(cmd.Flags, "repo") {
				if err := h.fails(exitUsage, fault.Usage, append(line, "--repo", ".")...); !strings.Contains(err.Message, "no remote") {
					t.Errorf("%v: %s", line, err.Message)
				}
			}
			walk(line, cmd.Subcommands)
		}
	}
	walk(nil, (&session{}).app().Commands)
}

func TestGitHubIsNotAskedForTheNamesakeOfARepoElsewhere(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, workForge)
	h.enterCheckout("remote.origin.url", "git@elsewhere.example:acme/shop.git")
	for _, args := range []string{"backfill", "review --pr 5 --post", "index --from-forge", "index --github", "doctor"} {
		for _, repo := range []string{".", "https://elsewhere.example/acme/shop"} {
			if err := h.fails(exitUsage, fault.Usage, append(strings.Fields(args), "--repo", repo)...); !strings.Contains(err.Message, "elsewhere.example") {
				t.Errorf("%s: %s", args, err.Message)
			}
		}
	}
}

func TestANestedNameFromBeforeItsForgeToItsPurge(t *testing.T) {
	t.Parallel()
	const nested = "work/group/sub/shop"
	h := newHome(t, localMemory)
	settings := *h
	git := h.enterCheckout("remote.origin.url", "git@git.corp.example:group/sub/shop.git", "remote.upstream.url", "git@git.corp.example:group/sub/shop")
	git.Write("gateway.go", "package shop\n\nfunc Charge() {}\n")
	git.Commit("Start")
	row, err := json.Marshal(map[string]string{"id": "1", "file": "gateway.go", "quoted_code": leakyCall, "rationale": "This leaks the body."})
	check(t, err)
	h.ok("backfill", "--from", settings.write("history.jsonl", string(row)), "--repo", ".")
	if got := data[pipeline.IndexResult](h, "index").Repo; got != "sub/shop" {
		t.Fatalf("with no forge, it is indexed as %s", got)
	}

	settings.write("config.toml", localMemory+workForge)
	if r := h.run("search", "Charge"); !strings.Contains(r.stderr, "export --repo sub/shop | precedent backfill --from - --repo "+nested) {
		t.Errorf("the former name is not mentioned:\n%s", r.stderr)
	}
	if r := h.pipe(h.ok("export", "--repo", "sub/shop"), "backfill", "--from", "-", "--repo", nested); r.status != 0 {
		t.Fatal(r)
	}
	if got := data[pipeline.IndexResult](h, "index").Repo; got != nested {
		t.Errorf("it is indexed as %s", got)
	}
	if out := h.ok("symbol", "Charge"); !strings.Contains(out, "gateway.go") {
		t.Errorf("symbol:\n%s", out)
	}
	if out := h.ok("export", "--repo", "."); !strings.Contains(out, fmt.Sprintf("%q", nested)) || !strings.Contains(out, "leaks the body") {
		t.Errorf("export:\n%s", out)
	}
	if got := data[pipeline.PurgeResult](h, "purge", "--repo", "."); got.Threads != 1 || !slices.Equal(got.Repos, []string{nested}) {
		t.Errorf("purged %+v", got)
	}
	if !strings.Contains(h.ok("export", "--repo", "sub/shop"), "leaks the body") {
		t.Error("the purge reached the former name")
	}
}

func TestACheckoutAndAURLLeadToTheirGitLab(t *testing.T) {
	t.Parallel()
	const nested = "work/group/sub/shop"
	gitlab := fakegitlab.New("token-of-the-test")
	gitlab.Prefix = "/gitlab"
	shop := gitlab.Project("group/sub/shop")
	shop.Commit(fakegitlab.Files{"a.go": "package shop\n"})
	iid, head := shop.Open(fakegitlab.Pull{Title: "Charge", Files: fakegitlab.Files{"a.go": leakyFile}})
	url := listenOnLoopback(t, gitlab) + gitlab.Prefix
	h := newHome(t, fmt.Sprintf("[[forge]]\nname = 'work'\nkind = 'gitlab'\nurl = %q\ntoken_env = 'WORK_TOKEN'\n", url))
	h.env = append(h.env, "WORK_TOKEN="+gitlab.Token)
	h.enterCheckout("remote.origin.url", url+"/group/sub/shop.git")

	h.wantChecks(0, map[string]string{"forge work": "ok " + fakegitlab.Login + "; " + nested + " can be read", "github": "off"}, "--repo", ".")
	for _, args := range [][]string{{fmt.Sprint(url, "/group/sub/shop/-/merge_requests/", iid, "/diffs")}, {fmt.Sprint("!", iid), "--repo", "."}} {
		if r := data[pipeline.Review](h, append([]string{"review", "--pr"}, args...)...); r.Repo != nested || r.HeadSHA != head {
			t.Errorf("%v: reviewed %s at %s", args, r.Repo, r.HeadSHA)
		}
	}
	if r := data[pipeline.IndexResult](h, "index", "--from-forge"); r.Repo != nested || r.Files != 1 {
		t.Errorf("indexed %+v", r)
	}
}

func TestWorkingReviewsWhatIsNotCommitted(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, "")
	git := h.enterCheckout()
	git.Write("edited.go", "package a\n")
	git.Commit("Start")
	git.Write("staged.go", "package a\n")
	git.Git("add", "staged.go")
	git.Write("edited.go", "package b\n")
	git.Write("new.go", "package a\n")
	for flag, want := range map[string]int{"--working": 3, "--staged": 1} {
		if files := data[pipeline.Review](h, "review", flag).Files; len(files) != want {
			t.Errorf("%s: %+v", flag, files)
		}
	}
	h.fails(exitUsage, fault.Usage, "review", "--working", "--staged")
}
