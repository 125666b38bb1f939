package pipeline

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/store"
)

// said is a row of a history file for acme/shop. Each reply is "author: words".
func said(id, rationale string, fields map[string]any, replies ...string) string {
	row := map[string]any{"repo": "acme/shop", "id": id, "file": "cart.go", "quoted_code": "step(" + id + ")", "author": "ann", "rationale": rationale}
	for name, value := range fields {
		row[name] = value
	}
	list := []map[string]string{}
	for i, reply := range replies {
		author, body, _ := strings.Cut(reply, ": ")
		list = append(list, map[string]string{"id": fmt.Sprint(id, "-", i), "author": author, "body": body})
	}
	row["replies"] = list
	line, _ := json.Marshal(row) // it is all strings and numbers
	return string(line) + "\n"
}

func (r *rig) history(text string) History {
	r.t.Helper()
	found, err := r.p.History(r.t.Context(), HistoryRequest{Query: FindingsQuery{Repo: "acme/shop", Text: text, Limit: 50}})
	check(r.t, err)
	return found
}

// found returns the source ids of the threads that match, best first. The list of findings must match the same.
func (r *rig) found(text string) (ids string) {
	r.t.Helper()
	for _, thread := range r.history(text).Threads {
		ids += thread.SourceID
	}
	listed, _ := r.listed(FindingsQuery{Repo: "acme/shop", Text: text})
	if !slices.Equal(slices.Sorted(slices.Values([]byte(listed))), slices.Sorted(slices.Values([]byte(ids)))) {
		r.t.Errorf("%q: history has %s, and the list %s", text, ids, listed)
	}
	return ids
}

func TestHistoryFindsWhatWasSaidHoweverItIsAskedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(said("a", "Is this loop constant\ntime?", map[string]any{"file": "src/field.c", "line": 205, "end_line": 209, "pr": 12}, "bob: The ladder hides it.") +
		said("b", "Time is a constant here, as `MAX_RETRIES` is.", map[string]any{"file": "src/field.c", "line": 20, "pr": 120, "author": "bobby"}) +
		said("c", "This leaked a handle. See lock.c:44, and #12.", map[string]any{"quoted_code": "for i := range maxRetries {"}) +
		said("d", "Ошибка: 100% of `copies[i]` are skipped. 内存泄漏", nil))
	r.importFile(ownRecord("acme/blog", "x", `,"rationale":"ladder"`))
	for query, want := range map[string]string{
		"ladder": "a", "loop LADDER": "a", "ladder handle": "", "why is the ladder?": "a",
		"@bob": "a", "@BOBBY": "b", "bob": "ab", "@bob constant": "a", "@bo": "",
		"field.c:207": "a", "./src/field.c:20": "b", "field.c:1-300": "ba", "field.c:207:3": "a", "field.c#L209": "a", "field.c:210": "", "cart.go:207": "",
		"lock.c:44": "c", "lock.c:4": "", "#12": "ac", "#120 time": "b",
		"constant time": "ab", `"constant time"`: "a", "“constant time”": "a", "constant-time": "a", `"time constant"`: "", `"constant time`: "ab",
		"max_retries": "bc", "maxRetries()": "bc", "`MaxRetries`": "bc", "retries": "bc",
		"leaks": "c", "leaking": "c", "copy": "d", "skip": "d", "copies[i]": "d", "100%": "d", "1_0%": "",
		"ОШИБКА": "d", "ошибка": "d", "内存": "d",
	} {
		wantSame(t, query, r.found(query), want)
	}

	plain, err := r.store.ListThreads(t.Context(), store.ThreadFilter{Words: []string{"ОШИБ", "100%"}}, 5)
	if err != nil || len(plain) != 1 || plain[0].SourceID != "d" {
		t.Errorf("the store's own filter found %v: %v", plain, err)
	}

	var shown []string
	for _, e := range r.history("@bob loop hide").Threads[0].Excerpts {
		shown = append(shown, fmt.Sprint(e.In, " ", e.Author, " ", e.Text, " ", e.Words))
	}
	wantSame(t, "excerpts", strings.Join(shown, "\n"), "comment ann Is this loop constant time? [loop]\nreply bob The ladder hides it. [hides]")
}

func TestTheThreadThatIsAboutAWordComesFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// They are stored best first, so the order of a tie would be the reverse.
	r.importFile(said("a", "Do not use `memcmp` on a secret, as memcmp stops early.", nil) +
		said("b", "This should not call memcmp on the key.", nil) +
		said("c", "This should compare the key in constant time.", nil, "bob: You mean not with memcmp? Then I will change it.") +
		said("d", "This line should be indented with four spaces.\n```suggestion\nmemcmp(a, b)\n```", nil) +
		said("e", "This name should say what the function compares.", map[string]any{"quoted_code": "fastmemcmp(a, b)"}))
	wantSame(t, "order", r.found("memcmp"), "abcde")

	r.importFile(said("o", "Do not use `memcmp` on a secret, as memcmp stops early.", map[string]any{"own": true}))
	if got := r.found("memcmp"); !strings.HasPrefix(got, "ab") || !strings.Contains(got, "o") {
		t.Errorf("with a finding of our own, the order is %s", got)
	}
	check(t, r.p.Forget(t.Context(), r.history("step(o)").Threads[0].ID))

	var paged string
	for request := (HistoryRequest{Query: FindingsQuery{Text: "memcmp", Limit: 2}}); ; {
		page, err := r.p.History(t.Context(), request)
		check(t, err)
		for _, thread := range page.Threads {
			paged += thread.SourceID
		}
		if paged, request.Offset = paged+fmt.Sprint("/", page.Total, " "), page.NextOffset; page.NextOffset == 0 {
			break
		}
	}
	wantSame(t, "pages", paged, "ab/5 cd/5 e/5 ")
	first, page := r.listed(FindingsQuery{Text: "memcmp", Limit: 3})
	second, _ := r.listed(FindingsQuery{Text: "memcmp", Limit: 3, Before: page.Next})
	wantSame(t, "the list's pages", first+" "+second, "edc ba")
}

func TestALongCommentIsCutAroundItsMatch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	filler := strings.Repeat("é", 400)
	r.importFile(said("a", filler+" the needle "+filler, nil))
	e := r.history("needle").Threads[0].Excerpts[0]
	if !strings.HasPrefix(e.Text, "…é") || !strings.HasSuffix(e.Text, "é…") || !strings.Contains(e.Text, "the needle") || len(e.Text) > 300 {
		t.Errorf("got %q", e.Text)
	}
}

func TestHistoryNeverFindsWhatIsGoneOrWithheld(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(said("a", "Round this down.", nil, "bob: By design: the ledger wants whole cents.") +
		said("b", "Wrap this error.", nil, "cy: Which sentinel?") + said("c", "Rotate this.", map[string]any{"file": "vault/keys.go"}))
	wantSame(t, "before", r.found("ledger")+r.found("@bob")+r.found("sentinel")+r.found("rotate"), "aabc")

	_, err := r.p.RequestPurge(t.Context(), PurgeRequest{Repo: "acme/shop", Author: "bob"})
	check(t, err)
	r.drain()
	check(t, r.p.Forget(t.Context(), r.history("sentinel").Threads[0].ID))
	wantSame(t, "after", r.found("ledger")+r.found("@bob")+r.found("sentinel")+r.found("wrap")+"|"+r.found("round"), "|a")

	strict := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"vault/**"} })
	wantSame(t, "threads on a never-send path", strict.history("rotate").Total, 0)
}

func TestAnyQueryIsTextOrIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(said("a", `İ ſ K (a|b)* \d [x] ^$ {2} 'q' "w" @é`, nil))
	for _, query := range []string{"İ", "(a|b)*", `\d`, "[x]", "^$", "{2}", "'q'", "@É"} {
		wantSame(t, query, r.found(query), "a")
	}
	random := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Split(`a|B|İ|ſ|é|内|7|0| |"|“|'|\|(|)|[|]|{|}|*|+|?|.|^|$|:|#|@|-|_|%|/|ing|`+"`|\x00|\xff|\n", "|")
	for range 150 {
		query := "x"
		for range random.IntN(6) {
			query = []string{query + pieces[random.IntN(len(pieces))], pieces[random.IntN(len(pieces))] + query}[random.IntN(2)]
		}
		r.history(query + " " + strings.ReplaceAll(query, "x", ""))
	}
	for _, bad := range []HistoryRequest{
		{Query: FindingsQuery{Text: " "}}, {Query: FindingsQuery{Text: "a"}, Offset: -1},
		{Query: FindingsQuery{Text: "a", Limit: 201}}, {Query: FindingsQuery{Text: "a", Outcome: finding.Outcome("maybe")}},
	} {
		_, err := r.p.History(t.Context(), bad)
		wantCode(t, err, fault.Usage)
	}
	_, err := r.p.History(t.Context(), HistoryRequest{Query: FindingsQuery{Repo: "acme/shpo", Text: "a"}})
	wantCode(t, err, fault.NotFound)
}
