package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

func remoteRecall(cfg *config.Config) { cfg.Embedding.Provider, cfg.Embedding.Dim = "openai", 64 }

func commentOn(id, path, code string) finding.Occurrence {
	text := scrub.Clean(code)
	return finding.Occurrence{SourceID: id, Outcome: finding.Unknown, Finding: finding.Finding{
		File: path, Category: finding.DefaultCategory, QuotedCode: text, Context: text, Rationale: scrub.Clean("remark_" + id),
		Fingerprint: finding.Fingerprint(path, finding.DefaultCategory, text),
	}}
}

// numberedCode is a line that no other n gives.
func numberedCode(n int) string {
	return fmt.Sprintf("stage%d := buildStage%[1]d(inputs%[1]d, options%[1]d)", n)
}

func numberedComments(n int) []finding.Occurrence {
	comments := make([]finding.Occurrence, n)
	for i := range comments {
		comments[i] = commentOn(fmt.Sprint(i), fmt.Sprintf("stages/%d.go", i), numberedCode(i))
	}
	return comments
}

// memorize stores occurrences with their vectors.
func (r *rig) memorize(name string, occurrences ...finding.Occurrence) store.Repo {
	r.t.Helper()
	ctx := r.t.Context()
	repo, err := r.store.EnsureRepo(ctx, name)
	check(r.t, err)
	var put store.Put
	check(r.t, r.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		put, err = tx.PutOccurrences(ctx, occurrences)
		return err
	}))
	findings, err := r.store.FindingsByID(ctx, repo, put.FindingIDs)
	check(r.t, err)
	e, err := r.p.models.Embedder(ctx, repo, models.Write)
	check(r.t, err)
	check(r.t, r.p.vectors.Write(ctx, store.Fence{Repo: repo}, e, findings, func(*store.Tx, int) error { return nil }))
	return repo
}

func (r *rig) recallDiff(repo store.Repo, text string, opts recallOptions) Recalled {
	r.t.Helper()
	files, err := diff.Parse(strings.NewReader(text))
	check(r.t, err)
	return r.p.recall(r.t.Context(), repo, files, opts)
}

// wantRecalled checks the status, then the source ids in order.
func wantRecalled(t *testing.T, got Recalled, want string) {
	t.Helper()
	words := []string{got.Status}
	for _, p := range got.Precedents {
		words = append(words, p.SourceID)
	}
	if text := strings.Join(words, " "); text != want || got.Precedents == nil || (got.Err != nil) != (got.Status == RecallError) {
		t.Errorf("recalled %q with error %v, want %q", text, got.Err, want)
	}
}

func TestRecallSaysWhatCameOfIt(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*config.Config){
		"local": func(*config.Config) {}, "remote": remoteRecall,
		"3,072 dimensions": func(cfg *config.Config) { cfg.Embedding.Provider, cfg.Embedding.Dim = "openai", 3072 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReviewRig(t, adjust)
			repo := r.memorize("acme/shop", append(numberedComments(10), commentOn("sql", "refunds.go", injectable))...)
			for text, want := range map[string]string{
				injectableDiff("orders.go"):                                            "injected sql",
				newFileDiff("refunds.go", "const maxAttempts = 3"):                     "no_matches",
				newFileDiff("refunds.go", "}"):                                         "no_matches",
				newFileDiff("refunds.go", "", "\t"):                                    "empty_change",
				"diff --git a/a.go b/b.go\nrename from a.go\nrename to b.go\n":         "empty_change",
				"--- a/a.go\n+++ /dev/null\n@@ -1 +0,0 @@\n-" + numberedCode(1) + "\n": "empty_change",
				"": "empty_change",
			} {
				wantRecalled(t, r.recallDiff(repo, text, recallOptions{}), want)
			}
			for _, retriever := range Retrievers() {
				got := r.recallDiff(repo, injectableDiff("refunds.go"), recallOptions{Retrievers: []string{retriever}})
				wantRecalled(t, got, "injected sql")
			}
		})
	}
}

func TestWithMemoryOffRecallAsksNobody(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, remoteRecall)
	repo := r.memorize("acme/shop", commentOn("sql", "refunds.go", injectable))
	off := r.restarted(r.wire, remoteRecall, func(cfg *config.Config) { cfg.Embedding.Enabled = config.Default().Embedding.Enabled })
	calls, queries := len(r.ai.Requests("")), r.store.Pool().Stat().AcquireCount()

	wantRecalled(t, off.recallDiff(repo, injectableDiff("a.go"), recallOptions{}), "off")
	_, err := off.p.Recall(t.Context(), RecallRequest{Repo: repo.Name, Diff: strings.NewReader(injectableDiff("a.go"))})
	wantCode(t, err, fault.EmbeddingOff)
	wantSame(t, "calls", len(r.ai.Requests("")), calls)
	wantSame(t, "queries", r.store.Pool().Stat().AcquireCount(), queries)

	storeless := &rig{p: New(r.cfg, nil, nil, r.p.log), t: t}
	wantRecalled(t, storeless.recallDiff(repo, injectableDiff("a.go"), recallOptions{}), "off")
}

func TestOnlyScrubbedChangedCodeIsEmbedded(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, remoteRecall)
	repo := r.memorize("acme/shop", commentOn("sql", "refunds.go", injectable))
	secret := "ghp_" + strings.Repeat("a1B2c3D4e5F6", 3)
	r.recallDiff(repo, "--- a/a.go\n+++ b/a.go\n@@ -1 +1,2 @@\n unchanged()\n+connect(\""+secret+"\")\n"+newFileDiff(".env", "MODE=hidden"), recallOptions{})

	var sent []string
	for _, request := range r.ai.Requests(fakeopenai.Embeddings) {
		sent = append(sent, request.Inputs...)
	}
	if want := []string{injectable, `connect("` + scrub.Placeholder + `")`}; !slices.Equal(sent, want) {
		t.Errorf("sent %q, want %q", sent, want)
	}
}

func TestANeverSendRuleAlsoHidesWhatWasStoredBeforeIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	repo := r.memorize("acme/shop", commentOn("sql", "vault/keys.go", injectable))
	strict := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"vault/**"} })
	wantRecalled(t, r.recallDiff(repo, injectableDiff("a.go"), recallOptions{}), "injected sql")
	wantRecalled(t, strict.recallDiff(repo, injectableDiff("a.go"), recallOptions{All: true}), "no_matches")
	wantRecalled(t, strict.recallDiff(repo, injectableDiff("vault/a.go"), recallOptions{}), "empty_change")
}

func TestAFailedRecallIsAnErrorWithNoPrecedents(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, remoteRecall)
	repo := r.memorize("acme/shop", commentOn("sql", "refunds.go", injectable))
	wantFailure := func(on *rig, code fault.Code) {
		t.Helper()
		got := on.recallDiff(repo, injectableDiff("a.go"), recallOptions{})
		if wantRecalled(t, got, "error"); got.Err != nil {
			wantCode(t, got.Err, code)
		}
	}
	r.ai.Fail(*fakeopenai.Error(401, "invalid_api_key", "no"))
	wantFailure(r.rig, fault.ProviderAuth)

	_, err := r.store.Pool().Exec(t.Context(), `UPDATE recall_blocks SET terms = '{""}'`)
	check(t, err)
	wantFailure(r.rig, fault.Internal)

	_, err = r.store.Pool().Exec(t.Context(), `DELETE FROM finding_embeddings`)
	check(t, err)
	r.ai.Fail(fakeopenai.Fault{Delay: time.Hour})
	wantFailure(r.restarted(r.wire, remoteRecall, func(cfg *config.Config) { cfg.Recall.Timeout.Duration = 50 * time.Millisecond }), fault.Timeout)
}

func TestAPullRequestsOwnCommentsAreNotItsPrecedents(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Enough of its own, and nearer, to fill every retriever's list.
	earlier, again := commentOn("earlier", "old/refunds.py", injectable+"\nreturn"), commentOn("again", "old/refunds.py", injectable+"\nreturn")
	earlier.PR, again.PR = 1, 2
	comments := []finding.Occurrence{earlier, again}
	for i := range 30 {
		own := commentOn(fmt.Sprint("own", i), fmt.Sprint(i, ".go"), injectable)
		own.PR = 2
		comments = append(comments, own)
	}
	repo := r.memorize("acme/shop", comments...)
	got := r.recallDiff(repo, newFileDiff("a.go", injectable), recallOptions{ExcludePR: 2, All: true})
	if wantRecalled(t, got, "injected earlier"); !t.Failed() {
		wantSame(t, "times raised", got.Precedents[0].TimesRaised, 1)
	}
}

func TestASmallRepoBesideALargeOneGetsItsNearestFive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	names := []string{"alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"}
	line := func(n int) string { return "join(" + strings.Join(names[:n], ", ") + ")" }
	var few, many []finding.Occurrence
	for n := 1; n < len(names); n++ {
		few = append(few, commentOn(fmt.Sprint(n), "a.go", line(n)))
	}
	for i := range 600 {
		many = append(many, commentOn(fmt.Sprint("large", i), fmt.Sprint(i, ".go"), line(8)))
	}
	small, large := r.memorize("acme/small", few...), r.memorize("acme/large", many...)
	query, vector := newFileDiff("b.go", line(8)), recallOptions{All: true, Retrievers: []string{"vector"}}
	wantRecalled(t, r.recallDiff(small, query, vector), "injected 7 6 5 4 3")

	_, err := r.store.Pool().Exec(t.Context(), `DELETE FROM finding_embeddings WHERE repo = 'acme/large'`)
	check(t, err)
	wantRecalled(t, r.recallDiff(small, query, vector), "injected 7 6 5 4 3")
	wantRecalled(t, r.recallDiff(large, query, recallOptions{All: true}), "no_matches")
}

func TestAnotherModelsVectorsAreNeverSearched(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, remoteRecall)
	repo := r.memorize("acme/shop", commentOn("sql", "refunds.go", injectable))
	other := r.restarted(r.wire, remoteRecall, func(cfg *config.Config) { cfg.Embedding.Model = "another" })
	wantRecalled(t, other.recallDiff(repo, injectableDiff("a.go"), recallOptions{All: true}), "no_matches")
	wantRecalled(t, r.recallDiff(repo, injectableDiff("a.go"), recallOptions{}), "injected sql")
}

func TestEachHunkOfAHugeDiffGetsItsPrecedents(t *testing.T) {
	t.Parallel()
	r := newReviewRig(t, remoteRecall, func(cfg *config.Config) { cfg.Recall.Timeout.Duration = time.Minute })
	repo := r.memorize("acme/shop", numberedComments(4)...)
	var text strings.Builder
	text.WriteString(newFileDiff("bundle.js", strings.Repeat("f(a,b);", 30_000), numberedCode(3)))
	text.WriteString("diff --git a/big.go b/big.go\n--- a/big.go\n+++ b/big.go\n")
	for i := range 2500 {
		line := fmt.Sprintf("gauge%d.Observe()", i)
		if at := slices.Index([]int{0, 1234, 2499}, i); at >= 0 {
			line = numberedCode(at)
		}
		fmt.Fprintf(&text, "@@ -%d,0 +%d @@\n+%s\n", 2*i, 3*i+1, line)
	}

	got := map[string]string{}
	for _, p := range r.recallDiff(repo, text.String(), recallOptions{}).Precedents {
		got[p.SourceID] = fmt.Sprint(p.Matched[0].File, ":", p.Matched[0].Line)
	}
	wantSame(t, "matches", fmt.Sprint(got), "map[0:big.go:1 1:big.go:3703 2:big.go:7498 3:bundle.js:2]")
	for _, request := range r.ai.Requests(fakeopenai.Embeddings) {
		wantSame(t, "status", request.Status, 200)
	}
}
