package pipeline

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

func (r *rig) listed(q FindingsQuery) (ids string, page FindingsPage) {
	r.t.Helper()
	page, err := r.p.Findings(r.t.Context(), q)
	check(r.t, err)
	for _, f := range page.Findings {
		ids += f.SourceID
	}
	return ids, page
}

func TestFindingsAreSearchedPagedAndSummedUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.importFile(ownRecord("acme/shop", "a", `,"rationale":"Only 100% of it","outcome":"accepted","created_at":"2024-01-31T23:59:00Z"`) +
		ownRecord("acme/shop", "b", `,"quoted_code":"call(a)","rationale":"100 items","outcome":"dismissed","created_at":"2024-01-02"`) +
		ownRecord("acme/shop", "c", `,"created_at":"2024-03-01"`))
	r.importFile(ownRecord("acme/blog", "d", ""))
	for want, q := range map[string]FindingsQuery{
		"dcba": {}, "cba": {Repo: "ACME/shop"}, "ba": {Text: "CALL(a) 100"}, "a": {Text: "100%"}, "b": {Outcome: finding.Dismissed}, "": {Text: "\x00_\\'"},
	} {
		got, _ := r.listed(q)
		wantSame(t, fmt.Sprintf("%+v", q), got, want)
	}
	first, page := r.listed(FindingsQuery{Limit: 2})
	second, last := r.listed(FindingsQuery{Limit: 2, Before: page.Next})
	wantSame(t, "pages", fmt.Sprintln(first, second, last.Next), "dc ba 0\n")

	r.importFile(ownRecord("acme/shop", "e", `,"pr":5,"created_at":"2024-03-01"`) +
		ownRecord("acme/shop", "f", `,"pr":5,"created_at":"2024-03-01","quoted_code":"call(e)"`))
	in, err := r.p.Insights(t.Context(), "acme/shop")
	check(t, err)
	wantSame(t, "insights", fmt.Sprintln(len(in.MostRaised), in.MostRaised[0].SourceID, in.MostRaised[0].TimesRaised, in.Months),
		"1 b 2 [{2024-01 1 1 0} {2024-03 0 0 3}]\n")
	_, err = r.p.Findings(t.Context(), FindingsQuery{Outcome: "maybe"})
	wantCode(t, err, fault.Usage)
	_, err = r.p.Finding(t.Context(), 0)
	wantCode(t, err, fault.NotFound)
}

func TestAGuessNeverOverwritesWhatAPersonSaid(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stated := ownRecord("acme/shop", "1", `,"outcome":"dismissed","outcome_note":"by design"`)
	r.importFile(stated)
	r.overhear(pastComment{id: 1, body: "why"}, pastComment{id: 2, replyTo: 1, author: "author", body: "Fixed."})
	wantSame(t, "stated", r.outcomesStored(), "1 dismissed by design")

	_, page := r.listed(FindingsQuery{})
	corrected, err := r.p.SetOutcome(t.Context(), page.Findings[0].ID, finding.Unknown, " unclear ")
	check(t, err)
	wantSame(t, "source", corrected.OutcomeSource, store.Corrected)
	r.importFile(stated)
	r.overhear(pastComment{id: 3, replyTo: 1, author: "author", body: "Done."})
	wantSame(t, "corrected", r.outcomesStored(), "1 unknown unclear")
}

func TestForgottenFindingStaysForgotten(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	file := pastFile(pastComment{id: 1, body: "a", code: "same()"}, pastComment{id: 2, body: "b", code: "same()"}, pastComment{id: 3, replyTo: 2, body: "c"})
	r.importFile(file)
	_, page := r.listed(FindingsQuery{})
	const rows = `SELECT (SELECT count(*) FROM findings) + (SELECT count(*) FROM finding_embeddings) + (SELECT count(*) FROM replies)`
	for i, left := range []int{2, 0} {
		check(t, r.p.Forget(t.Context(), page.Findings[i].ID))
		wantSame(t, "rows", r.count(rows), left)
	}
	wantCode(t, r.p.Forget(t.Context(), page.Findings[0].ID), fault.NotFound)
	wantSame(t, "a later backfill", backfillCounts(r.importFile(file)), "imported 0, unchanged 0, embedded 0, skipped map[purged:2]")
}

// awkwardThread is made of what breaks quoting, escaping and type guessing.
func awkwardThread(random *rand.Rand, n int) (t store.Thread) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	words := func() scrub.Text {
		text := pick("=", "'", "'=", "-", "@", `"`, "null", "1e5", "é")
		for range random.IntN(8) {
			text += pick(",", ";", "\t", "\n", `"`, `""`, `\`, " ", "{", "\n{", "\u2028", "😀", "<b>", "id") + pick("x", "'", `"`)
		}
		return scrub.Clean(text)
	}
	maybe := func() scrub.Text { return []scrub.Text{{}, words()}[random.IntN(2)] }
	when := func() time.Time { return []time.Time{{}, time.UnixMicro(1e15 + random.Int64N(1e15))}[random.IntN(2)] }
	flag := func() bool { return random.IntN(3) == 0 }
	t.SourceID, t.File, t.Category = fmt.Sprint(pick("", "00", "-", "="), n), pick("a.go", "@scope/é, b.js"), pick("general", "error-handling")
	t.QuotedCode, t.Context, t.SuggestedPatch = scrub.Sprintf("%s%s", pick("", "\t", "  "), words()), maybe(), maybe()
	t.Title, t.Rationale, t.Severity = maybe(), words(), finding.Severity(pick("", "low", "critical"))
	t.PR, t.Line, t.EndLine = random.IntN(3)*1000, random.IntN(3), random.IntN(3)
	t.Author, t.URL, t.CreatedAt, t.UpdatedAt = pick("", "reviewer", "null"), pick("", "https://example.com/?a=1&b"), when(), when()
	t.Own, t.Signals = flag(), store.Signals{Resolved: flag(), Outdated: flag(), Applied: flag(), ThumbsUp: random.IntN(2), ThumbsDown: random.IntN(2)}
	t.Trailing, t.LeadAdded = pick("", " ", "\t", "\n", " \n\t\n"), flag()
	t.Sequel = finding.Sequel{Fate: finding.Fate(pick("", "kept", "changed")), Merged: flag()}
	if t.Sequel.Fate == finding.Changed {
		t.Sequel.Fix = scrub.Sprintf("%s%s", maybe(), pick("", " ", "\t"))
	}
	if t.OutcomeSource = store.OutcomeSource(pick("thread", "stated", "corrected")); t.OutcomeSource != store.FromThread {
		t.Outcome, t.OutcomeNote = finding.Outcome(pick("accepted", "dismissed", "unknown")), maybe()
	}
	for i := range random.IntN(4) {
		t.Replies = append(t.Replies, store.Reply{UpdatedAt: when(), Reply: finding.Reply{
			SourceID: fmt.Sprint(i), ThreadID: t.SourceID, Author: pick("", "reviewer", "author"), CreatedAt: when(),
			Body: scrub.Sprintf("%s%s", pick("", "Done. ", "By design. "), words()),
		}})
	}
	return t
}

func TestExportThenImportGivesTheSameMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stored := func(name string) (threads []store.Thread) {
		repo, err := r.store.Repo(t.Context(), name)
		check(t, err)
		check(t, r.store.EachThread(t.Context(), repo, func(thread store.Thread) error {
			threads = append(threads, thread)
			return nil
		}))
		return threads
	}
	const threads = 150
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]history.Record, threads)
	for i := range records {
		thread := awkwardThread(random, i)
		records[i] = history.Record{ThreadID: thread.SourceID, Thread: &thread}
	}
	repo, err := r.store.EnsureRepo(t.Context(), "acme/shop")
	check(t, err)
	check(t, r.store.Write(t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error {
		_, err := memory.Learn(t.Context(), tx, records)
		return err
	}))
	want := stored("acme/shop")
	for _, format := range []string{"jsonl", "csv"} {
		file := r.exported("acme/shop", format)
		wantSame(t, format+" imported", r.backfill(BackfillRequest{Repo: "acme/" + format, From: strings.NewReader(file)}).Imported, threads)
		// Kind is derived, and the originals have not been judged.
		if diff := cmp.Diff(want, stored("acme/"+format), cmpopts.IgnoreUnexported(store.Thread{}), cmpopts.IgnoreFields(store.Thread{}, "Kind")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
		wantSame(t, format+" unchanged where it came from", r.importFile(file).Unchanged, threads)
	}
	wantSame(t, "lines", strings.Count(r.exported("acme/shop", "jsonl"), "\n"), threads)
}
