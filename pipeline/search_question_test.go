package pipeline

import (
	"maps"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/gittest"
)

// terseCode says nothing of itself, so only another source can lead a question to it.
var terseCode = map[string]string{
	"core/aa.go": "package core\n\nfunc ZipZap() {}\n",
	"core/bb.go": "package core\n\nfunc other() {\n" + fillerLines("x", 12) + "\n}\n\nfunc FlimFlam() {}\n",
	"core/cc.go": "package core\n\nfunc wibble() {}\n",
}

const parcelQuestion = "how are damaged parcels refunded"

// answerFor gives the place and the reason of a file's first result, or "" if it has none.
func (r *rig) answerFor(query, path string) string {
	r.t.Helper()
	for _, result := range r.searchCode(query).Results {
		if result.Path == path {
			return placesOf(SearchAnswer{Results: []SearchResult{result}}, 1) + " " + result.Reason
		}
	}
	return ""
}

func TestAQuestionFindsAFileByWhatOtherFilesSayOfIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, tc := range []struct{ path, text, want string }{
		{"core/notes.go", "package core\n", ""},
		{"docs/guide.md", "Use `ZipZap` for labels.\n\nA damaged parcel is refunded by `FlimFlam`.\n", "core/bb.go:18 text; described in docs"},
		{"docs/guide.md", "- core/bb.go refunds damaged parcels.\n- `ZipZap` prints labels.\n", "core/bb.go:1 text; described in docs"},
		{"web/page.go", "package web\n\n// A damaged parcel is refunded\n// by core.FlimFlam.\nvar page = ZipZap\n", "core/bb.go:18 text; described in comments elsewhere"},
		{"core/bb_test.go", "package core\n\nfunc TestRefundsDamagedParcels(t *testing.T) {}\n", "core/bb.go:1 text; described in tests"},
	} {
		files := maps.Clone(terseCode)
		files[tc.path] = tc.text
		r.indexCode(files)
		wantSame(t, tc.text, r.answerFor(parcelQuestion, "core/bb.go"), tc.want)
		wantSame(t, "a file that is named nearby", r.answerFor(parcelQuestion, "core/aa.go"), "")
	}
}

func TestATestsNameCountsForMoreThanItsBody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	files := maps.Clone(terseCode)
	files["core/aa_test.go"] = "package core\n\nfunc TestIt(t *testing.T) {\n\tt.Log(\"refunds a damaged parcel\")\n}\n"
	files["core/cc_test.go"] = strings.Replace(files["core/aa_test.go"], "t.Log", "t.Run", 1)
	r.indexCode(files)
	var order []string
	for _, result := range r.searchCode(parcelQuestion).Results {
		if !result.Test {
			order = append(order, result.Path)
		}
	}
	wantSame(t, "order", strings.Join(order, " "), "core/cc.go core/aa.go")
}

func TestAQuestionIsMatchedInOtherWords(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const comment = "package a\n\n// It purges the stale directories.\n"
	r.indexCode(map[string]string{
		"examples/a.go": comment, "lib/b.go": comment, "lib/b_test.go": "package a\n",
		"lib/chatty.go": "package a\n\n// Several of them, without too many.\n",
	})
	wantSame(t, "synonyms over light words, and source over examples",
		placesOf(r.searchCode("what deletes several old folders without too many"), 3), "lib/b.go:1 examples/a.go:1 lib/chatty.go:1")
	wantSame(t, "an example is asked for", placesOf(r.searchCode("an example that deletes old folders"), 1), "examples/a.go:1")
	wantSame(t, "text mode is literal", placesOf(r.searchWith(SearchRequest{Query: "what deletes old folders", Mode: "text"}), 1), "")
}

func TestAQuestionIsSureOnlyOfAFileWithTheBestChunk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	files := maps.Clone(terseCode)
	files["core/dd.go"] = "package core\n\n// A damaged parcel is refunded.\n"
	files["core/ee.go"] = "package core\n\n// A parcel is weighed.\n"
	r.indexCode(files)
	wantSame(t, "its own comment", r.searchCode(parcelQuestion).Confidence, "high")

	files["core/dd.go"] = "package core\n"
	files["core/dd_test.go"] = "package core\n\n" + strings.Repeat("func TestRefundsDamagedParcels() {}\n", 4)
	r.indexCode(files)
	answer := r.searchCode(parcelQuestion)
	wantSame(t, "hearsay", placesOf(answer, 1)+" "+answer.Confidence, "core/dd.go:1 medium")
}

func TestAQuestionFindsAFileByItsCommits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	git := gittest.New(t)
	r.writeTree(git.Dir, terseCode)
	git.Commit("Start")
	git.Write("core/cc.go", "package core\n\nfunc wobble() {}\n")
	git.Commit("Refund a parcel\n\nIt arrived damaged.")
	const found = "core/cc.go:1 text; described in commit messages"
	segments := func() int { return r.count(`SELECT count(*) FROM code_segments WHERE format LIKE 'commits %'`) }

	wantSame(t, "commits", r.indexFolder(git.Dir).Commits, 2)
	wantSame(t, "found", r.answerFor(parcelQuestion, "core/cc.go"), found)
	wantSame(t, "a file that it did not change", r.answerFor(parcelQuestion, "core/aa.go"), "")

	git.Write("core/a.go", "package core\n")
	r.indexFolder(git.Dir)
	wantSame(t, "after an edit that moves every file's number", r.answerFor(parcelQuestion, "core/cc.go"), found)
	git.Commit("Weigh each crate")
	r.indexFolder(git.Dir)
	wantSame(t, "a new commit", r.answerFor("how are crates weighed", "core/a.go"), "core/a.go:1 text; described in commit messages")
	wantSame(t, "segments", segments(), 1)

	hiding := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"core/cc.go"} })
	wantSame(t, "withheld since", placesOf(hiding.searchCode(parcelQuestion), 9), "")

	r.indexFolder(git.Dir + "/core")
	wantSame(t, "a folder below the top", r.answerFor(parcelQuestion, "cc.go"), strings.TrimPrefix(found, "core/"))
	r.indexCode(terseCode)
	wantSame(t, "a plain folder", r.answerFor(parcelQuestion, "core/cc.go"), "")
	wantSame(t, "segments left", segments(), 0)
}

func TestAQuestionFindsAFileByItsThreadsUntilTheyGo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.indexCode(terseCode)
	r.importFile(pastFile(
		pastComment{id: 1, path: "core/aa.go", body: "This refunds damaged parcels twice."},
		pastComment{id: 2, path: "core/bb.go", body: "Why is this here?"},
		pastComment{id: 3, path: "core/bb.go", replyTo: 2, author: "leaver", body: "For the refund of a damaged parcel."},
		pastComment{id: 4, path: "core/gone.go", body: "Refund the damaged parcel."},
	))
	wantSame(t, "a comment", r.answerFor(parcelQuestion, "core/aa.go"), "core/aa.go:1 text; described in review threads")
	wantSame(t, "a reply", r.answerFor(parcelQuestion, "core/bb.go"), "core/bb.go:1 text; described in review threads")

	searchTool := r.p.index.Tools(r.indexedRepo())[0]
	wantSame(t, "a review's tool", searchTool.Call(t.Context(), []byte(`{"query":"`+parcelQuestion+`"}`)).String(), "Nothing found.")
	hiding := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"core/aa.go"} })
	wantSame(t, "never-send", placesOf(hiding.searchCode(parcelQuestion), 9), "core/bb.go:1")

	r.purgeFirst(PurgeRequest{Repo: "acme/shop", Author: "leaver"})
	wantSame(t, "purged", placesOf(r.searchCode(parcelQuestion), 9), "core/aa.go:1")
	check(t, r.p.Forget(t.Context(), int64(r.count(`SELECT id FROM occurrences WHERE rationale LIKE '%twice%'`))))
	wantSame(t, "forgotten", placesOf(r.searchCode(parcelQuestion), 9), "")
}
