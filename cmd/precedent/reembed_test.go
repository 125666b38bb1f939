package main

import (
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/golden"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

const ledgerFindings = 12

func ledgerLine(n int) string {
	return fmt.Sprintf("ledger%02[1]d.postEntry%02[1]d(account%02[1]d, amount%02[1]d*rate%02[1]d)", n)
}

// newLedgerHome has a history that the built-in embedder has embedded.
func newLedgerHome(t *testing.T) *home {
	h := newHome(t, localMemory)
	var history strings.Builder
	for n := range ledgerFindings {
		fmt.Fprintf(&history, `{"repo":"acme/shop","id":"%d","file":"ledger.go","quoted_code":%q,"rationale":"This rounds twice."}`+"\n", n, ledgerLine(n))
	}
	h.ok("backfill", "--from", h.write("history.jsonl", history.String()))
	return h
}

// switchToPaidModel names a remote model, at a cent a token, with a daily ceiling.
func (h *home) switchToPaidModel(ai *fakeopenai.Server, ceiling string) {
	server := httptest.NewServer(ai)
	h.t.Cleanup(server.Close)
	h.write("config.toml", fmt.Sprintf("[embedding]\nenabled = true\nmodel = 'paid'\ndim = 64\nbatch_size = 4\nconcurrency = 1\nbase_url = '%s/v1'\n"+
		"[indexing]\nenabled = true\nadmission = 'budget'\n", server.URL))
	h.write("catalog.yaml", `configurations: [{credential_env: PRECEDENT_EMBED_API_KEY, provider: openai, model: paid, model_revision: one,
  dimensions: 64, usd_per_million_tokens: 10000, pricing_revision: one, egress_revision: egress-1, residency: openai,
  max_tokens_per_request: 1000, max_usd_per_day: `+ceiling+`}]`)
}

func (h *home) wantLedgerRecalled() {
	h.t.Helper()
	line := ledgerLine(ledgerFindings - 1)
	got := data[pipeline.Recalled](h, "recall", "--repo", "acme/shop", "--diff", h.write("change.diff", "--- /dev/null\n+++ b/ledger.go\n@@ -0,0 +1 @@\n+"+line+"\n"))
	if len(got.Precedents) == 0 || got.Precedents[0].QuotedCode.String() != line {
		h.t.Fatalf("recalled %+v", got)
	}
}

func TestReembedIsInterruptedAndResumed(t *testing.T) {
	t.Parallel()
	h := newLedgerHome(t)
	var calls atomic.Int64
	ai := &fakeopenai.Server{Intercept: func(fakeopenai.Request) *fakeopenai.Fault {
		if calls.Add(1) == 2 {
			return &fakeopenai.Fault{Delay: time.Hour}
		}
		return nil
	}}
	h.switchToPaidModel(ai, "100")
	h.fails(exitFailed, fault.StoreDimMismatch, "backfill", "--from", "history.jsonl")
	h.fails(exitUsage, fault.Usage, "reembed", "--repo", "")
	if dry := data[pipeline.Reembedding](h, "reembed", "--dry-run"); dry.Estimate.Findings != ledgerFindings || calls.Load() > 0 {
		t.Fatalf("a dry run gave %+v after %d calls", dry.Estimate, calls.Load())
	}

	pool := h.pool()
	first := h.start("", "reembed")
	eventually(t, "the second call", func() bool { return calls.Load() == 2 })
	check(t, first.Process.Signal(syscall.SIGINT))
	eventually(t, "the command to stop", func() bool {
		return pgtest.Value[int](t, pool, `SELECT count(*) FROM workers`) == 0
	})
	h.wantLedgerRecalled()

	if repo := data[pipeline.Reembedding](h, "reembed").Repos[0]; repo.Status != store.Done || repo.Embedded != ledgerFindings {
		t.Errorf("got %+v", repo)
	}
	status := data[pipeline.Status](h, "status")
	billed := 0
	for _, request := range ai.Requests("") {
		billed += request.InputTokens
	}
	if spaces := fmt.Sprint(status.Repos[0].VectorsBySpace); spaces != "map[paid@localhost/64:12]" || calls.Load() != 4 || status.Spend[3].InputTokens <= int64(billed) {
		t.Errorf("after %d calls that billed %d tokens: %s, %+v", calls.Load(), billed, spaces, status.Spend[3])
	}
	h.wantLedgerRecalled()
}

func TestReembedPausesAtTheCeilingAndSaysSo(t *testing.T) {
	t.Parallel()
	h := newLedgerHome(t)
	ai := &fakeopenai.Server{}
	h.switchToPaidModel(ai, "1.00")
	shown := h.ok("reembed") + "\n" + h.ok("status")
	h.wantLedgerRecalled()
	h.switchToPaidModel(ai, "5.00")
	shown += "\n" + h.ok("reembed") + "\n" + h.ok("reembed")
	golden.Equal(t, "reembed_paused.txt", regexp.MustCompile(`\d{4}-\d\d-\d\d`).ReplaceAllString(shown, "DATE"))
}

func TestStatusOfAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	h := newHome(t, "")
	golden.Equal(t, "status_empty.txt", h.ok("status")+h.ok("status", "-o", "json"))
	h.fails(exitFailed, fault.EmbeddingOff, "reembed")
}

func TestStatusShowsWaitingJobsAndWorkers(t *testing.T) {
	t.Parallel()
	h := newLedgerHome(t)
	h.write("config.toml", localMemory+"dim = 64\n")
	h.ok("reembed", "--detach")
	if shown := h.ok("status"); !regexp.MustCompile(`(?s)reembed queued.*\nbulk +1 .*Workers: none; .precedent worker`).MatchString(shown) {
		t.Errorf("with no worker:\n%s", shown)
	}
	h.start("worker started", "worker")
	eventually(t, "the move to end", func() bool {
		status := data[pipeline.Status](h, "status")
		return len(status.Workers) == 1 && len(status.Repos[0].VectorsBySpace) == 1 && status.Repos[0].MovingTo == ""
	})
}

func TestReembedMovesTheVectorsOfCodeSearch(t *testing.T) {
	t.Parallel()
	const config = "[search]\nvectors = true\n" + localMemory
	h := newHome(t, config)
	h.write("src/notes.txt", ledgerLine(1)+"\n")
	h.ok("index", "src", "--repo", "acme/shop")
	h.write("config.toml", config+"dim = 64\n")
	if dry := data[pipeline.Reembedding](h, "reembed", "--dry-run"); dry.Estimate.CodeVectors != 1 {
		t.Errorf("a dry run gave %+v", dry.Estimate)
	}
	moved := data[pipeline.Reembedding](h, "reembed")
	if spaces := pgtest.Value[string](t, h.pool(), `SELECT string_agg(space, ' ') FROM code_vectors`); spaces != moved.Space {
		t.Errorf("the code's vectors are in %s, want %s", spaces, moved.Space)
	}
}
