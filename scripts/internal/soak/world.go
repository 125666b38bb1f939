package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

const (
	firstNotes    = 120 // more than a page
	notesPerRound = 30
	// Pull requests from this number up hold the notes.
	firstOldPull = 1000
	// departed writes every fifth note, and is purged from some repos.
	departed = "contractor"
)

// world is the forge and the provider, and what is on them.
type world struct {
	forge    *fakegithub.Server
	provider *fakeopenai.Server
	repos    []*repo
	// hooked is the last of repos. It is never backfilled, so nothing makes up for a lost webhook.
	hooked *repo
}

// fate is what is purged of a repo.
type fate int

const (
	kept fate = iota
	losesAuthor
	losesAll
)

// repo has its tag in all its text, so that a request or a row shows whose it is.
type repo struct {
	*fakegithub.Repo
	name, tag string
	fate      fate

	// mu is held while work is asked for, so that none is asked for after a purge.
	mu     sync.Mutex
	closed bool
	notes  []fakegithub.Comment
	// flaws is how many lines each pull request has that the model objects to.
	flaws map[int]int
	// commits counts those on the default branch.
	commits int
}

func newWorld(size size) *world {
	w := &world{forge: fakegithub.New(), provider: &fakeopenai.Server{}}
	w.provider.Respond = w.review
	for i := range size.repos + 1 {
		r := &repo{name: fmt.Sprintf("soak/repo%02d", i), tag: fmt.Sprintf("Repo%02d", i), flaws: map[int]int{}}
		r.Repo = w.forge.Repo(r.name)
		if i < size.purges {
			r.fate = []fate{losesAll, losesAuthor}[i%2]
		}
		w.repos = append(w.repos, r)
	}
	w.hooked = w.repos[size.repos]
	return w
}

var (
	repoPattern = regexp.MustCompile(`[Rr]epo(\d\d)`)
	pullPattern = regexp.MustCompile(`(?:/pulls/|/issues/|Change number )(\d+)`)
)

// subject returns the repo and the pull request that a path or a prompt is about, if any.
func (w *world) subject(text string) (r *repo, pr int) {
	if match := repoPattern.FindStringSubmatch(text); match != nil {
		i, _ := strconv.Atoi(match[1])
		r = w.repos[i]
	}
	if match := pullPattern.FindStringSubmatch(text); match != nil {
		pr, _ = strconv.Atoi(match[1])
	}
	return r, pr
}

// note is a person's comment on old code, for a backfill to import.
func (r *repo) note(n int) fakegithub.Comment {
	author, mark := "maintainer", r.tag+"Note"
	if n%5 == 0 {
		author, mark = departed, r.departedMark()
	}
	return fakegithub.Comment{
		PR: firstOldPull + n/50, Author: author, Association: "MEMBER", Path: "ledger.go", Line: 1,
		DiffHunk: "@@ -0,0 +1 @@\n+" + noteCode(mark, n),
		Body:     fmt.Sprintf("Please use `roundHalfEven` instead of `round`, which loses a cent (%s).", mark),
	}
}

func (r *repo) departedMark() string { return r.tag + "Gone" }

func noteCode(mark string, n int) string {
	return fmt.Sprintf("refund%04[2]d := settle%[1]s%04[2]d(ledger%04[2]d, round(rate%04[2]d*amount))", mark, n)
}

func (r *repo) addNotes(n int) {
	for range n {
		r.notes = append(r.notes, r.AddComment(r.note(len(r.notes))))
	}
}

func (r *repo) flaw(pr, n int) string {
	return fmt.Sprintf("total%[3]d, _ := charge%[1]sPull%[2]dItem%[3]d(basket)", r.tag, pr, n)
}

// commit renames the one function of the default branch, and returns the webhook that says so.
func (r *repo) commit() fakegithub.Delivery {
	r.commits++
	sha := fmt.Sprintf("%040d", r.commits)
	r.SetCommit(sha, map[string]string{
		r.tag + ".go": fmt.Sprintf("package shop\n\nfunc %s() int { return %d }\n", r.function(), r.commits),
	})
	return r.PushEvent("main", sha)
}

func (r *repo) function() string { return fmt.Sprintf("LatestCommit%dOf%s", r.commits, r.tag) }

const flawedFile = "checkout.go"

// push adds flawed lines to a pull request, which it opens if need be.
func (r *repo) push(pr, flaws int) {
	r.flaws[pr] += flaws
	var lines []string
	for n := range r.flaws[pr] {
		lines = append(lines, r.flaw(pr, n))
	}
	r.SetPull(fakegithub.Pull{
		Number: pr, Title: fmt.Sprintf("Change number %d of %s", pr, r.tag),
		Head: fmt.Sprintf("%020d%020d", pr, len(lines)), Diff: newFile(flawedFile, lines...),
	})
}

func newFile(path string, lines ...string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%[2]d @@\n+%[3]s\n",
		path, len(lines), strings.Join(lines, "\n+"))
}

// review is the model. It objects to every flaw that it is shown, never twice in the same words.
func (w *world) review(request fakeopenai.Request) fakeopenai.Answer {
	prompt := request.Said("user")
	r, pr := w.subject(prompt)
	var findings []fakeopenai.Finding
	for n := 0; pr != 0 && strings.Contains(prompt, r.flaw(pr, n)); n++ {
		findings = append(findings, fakeopenai.Finding{
			File: flawedFile, QuotedCode: r.flaw(pr, n), Severity: "high", Category: "bug", Title: "Ignored error",
			Rationale: "A declined card goes unnoticed, as of " + request.At.Format("15:04:05.000"),
		})
	}
	return fakeopenai.Review("Charges the basket.", findings...)
}

// bulkKeyEnv gives backfills a key of their own, by which the gate knows their calls.
const bulkKeyEnv = "PRECEDENT_BULK_API_KEY"

// The embedding models, before and after `reembed`.
const (
	oldModel = "embedder"
	newModel = "successor"
)

// settings turn the sweep off, so that it cannot make up for a lost webhook.
func settings(url, model string) string {
	return fmt.Sprintf(`
[embedding]
enabled = true
model = "%[2]s"
dim = 64
batch_size = 8
concurrency = 1 # so that two calls at once for one repo mean two workers
timeout = "10s"
base_url = "%[1]s/v1"

[recall]
timeout = "30s" # so that a loaded machine fails no probe

[review]
model = "reviewer"
base_url = "%[1]s/v1"
timeout = "8s"

[github]
api_url = "%[1]s"
repos = ["soak/*"]
sweep_every = "0s"
write_interval = "50ms"

[indexing]
enabled = true
admission = "budget"
`, url, model)
}

// catalog prices a token at a dollar, so that the ceiling reads in tokens too.
func catalog(model string, ceiling int) string {
	return fmt.Sprintf(`configurations:
  - credential_env: %s
    provider: openai
    model: %s
    model_revision: one
    dimensions: 64
    usd_per_million_tokens: 1000000
    pricing_revision: one
    egress_revision: egress-1
    residency: openai
    max_tokens_per_request: 2000
    max_usd_per_day: %d
`, bulkKeyEnv, model, ceiling)
}
