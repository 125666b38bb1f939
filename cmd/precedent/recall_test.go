package main

import (
	"encoding/json"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/golden"
)

const (
	recallHistory = `{"repo":"acme/shop","id":"7","pr":12,"file":"jobs/retry.go","quoted_code":"\ttime.Sleep(5 * time.Second)","rationale":"Sleeping ignores cancellation.\u001b[2J","author":"maintainer","url":"https://example.com/7","outcome":"accepted","created_at":"2024-03-01T10:00:00Z"}
{"repo":"acme/shop","id":"8","pr":15,"file":"jobs/retry.go","quoted_code":"\ttime.Sleep(5 * time.Second)","rationale":"Sleeping ignores cancellation."}
{"repo":"acme/shop","id":"9","file":"jobs/poll.go","quoted_code":"\tdelay *= factor","rationale":"Cap the delay."}
`
	sleepyDiff = "--- a/jobs/poll.go\n+++ b/jobs/poll.go\n@@ -20 +20,2 @@\n for !ready() {\n+\ttime.Sleep(5 * time.Second)\n"
)

type recalledIDs struct {
	ID         any
	Error      *fault.Error
	Precedents []struct {
		SourceID string `json:"source_id"`
	}
}

func (r recalledIDs) String() (ids string) {
	for _, p := range r.Precedents {
		ids += p.SourceID
	}
	return ids
}

func homeThatRemembers(t *testing.T) *home {
	t.Helper()
	h := newHome(t, localMemory)
	h.ok("backfill", "--from", h.write("history.jsonl", recallHistory))
	h.write("change.diff", sleepyDiff)
	return h
}

func TestRecallShowsPrecedentsUntilTheyArePurged(t *testing.T) {
	t.Parallel()
	h := homeThatRemembers(t)
	recall := []string{"recall", "--repo", "Acme/Shop", "--diff", "change.diff"}
	golden.Equal(t, "recall.txt", h.ok(recall...))
	for flags, want := range map[string]string{"": "7", "--all": "79", "--all --retrievers path": "97", "--retrievers Vector,lexical": "7"} {
		if got := data[recalledIDs](h, append(recall, strings.Fields(flags)...)...); got.String() != want {
			t.Errorf("with %q: got %s, want %s", flags, got, want)
		}
	}

	h.ok("purge", "--repo", "acme/shop", "--yes")
	for _, repo := range []string{"acme/shop", "acme/unknown"} {
		if got := h.pipe(sleepyDiff, "recall", "--repo", repo, "--diff", "-", "--all"); got.status != 0 ||
			!strings.HasPrefix(got.stdout, "No precedents.\n  nothing is stored for "+repo) {
			t.Errorf("%s: got %+v", repo, got)
		}
	}
}

func TestARecallBatchAnswersEveryLine(t *testing.T) {
	t.Parallel()
	h := homeThatRemembers(t)
	quoted, err := json.Marshal(sleepyDiff)
	check(t, err)
	result := h.pipe(strings.ReplaceAll("\uFEFF"+`{"id":"a","repo":"acme/shop","diff":DIFF}

{"id":2,"repo":"acme/other","diff":DIFF}
{"id":"prose","repo":"acme/shop","diff":"not a diff"}
{"id":"none","repo":"acme/shop"}
[
{"id":"own","diff":DIFF,"pr":12}`, "DIFF", string(quoted)), "recall", "--batch", "-", "--repo", "acme/shop")

	var got []any
	for line := range strings.Lines(result.stdout) {
		var answer recalledIDs
		check(t, json.Unmarshal([]byte(line), &answer))
		got = append(got, answer.ID, answer.String(), answer.Precedents != nil && answer.Error == nil)
	}
	summary, err := json.Marshal(got)
	check(t, err)
	const want = `["a","7",true,2,"",true,"prose","",false,"none","",false,null,"",false,"own","8",true]`
	if string(summary) != want || result.status != exitFailed || !strings.Contains(result.stderr, "line 4: ") {
		t.Errorf("got %s, status %d and %q", summary, result.status, result.stderr)
	}
}

func TestRecallRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	h := newHome(t, localMemory)
	h.write("change.diff", sleepyDiff)
	for _, flags := range []string{
		"", "--diff change.diff", "--repo acme/shop", "--repo acme/shop --diff missing", "--repo shop --diff change.diff",
		"--repo acme/shop --diff change.diff --batch change.diff", "--repo acme/shop --diff change.diff --retrievers psychic",
	} {
		_ = h.fails(exitUsage, fault.Usage, strings.Fields("recall "+flags)...)
	}
	h.write("config.toml", "")
	_ = h.fails(exitFailed, fault.EmbeddingOff, "recall", "--repo", "acme/shop", "--diff", "change.diff")
}
