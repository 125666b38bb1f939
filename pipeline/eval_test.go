package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

func failedGates(e Evaluation) (names string) {
	for _, g := range e.Gates {
		if g.Status != "passed" {
			names += g.Name + " "
		}
	}
	return names
}

// rowCounts says how many rows each table holds, but for the ledger's.
func (r *admissionRig) rowCounts() string {
	r.t.Helper()
	var counts string
	check(r.t, r.store.Pool().QueryRow(r.t.Context(), `
		SELECT string_agg(tablename || (xpath('//n/text()', query_to_xml('SELECT count(*) AS n FROM ' || tablename, false, true, '')))[1]::text, ' ' ORDER BY tablename)
		FROM pg_tables WHERE schemaname = current_schema() AND tablename NOT LIKE 'spend%'`).Scan(&counts))
	return counts
}

func TestEvalWithTheLocalEmbedderNeedsNoSwitchAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t, func(cfg *config.Config) {
		cfg.Embedding.Provider, cfg.Embedding.Enabled, cfg.Embedding.Dim, cfg.Indexing.Enabled = "local", false, 0, false
	})
	r.remember(fakehistory.Comments(28))
	before := r.rowCounts()
	e, err := r.p.Eval(t.Context(), EvalRequest{Repo: "Acme/Shop"})
	check(t, err)
	wantSame(t, "gates that did not pass", failedGates(e), "")
	wantSame(t, "replayed", fmt.Sprint(e.Comments, e.PullRequests, e.Measures[0].Trials), "28 14 24")
	wantSame(t, "rows", r.rowCounts(), before)
	wantSame(t, "requests", len(r.ai.Requests("")), 0)
	if evidence, report := r.contents(e.Evidence), r.contents(e.Report); strings.Contains(evidence, "QueryContext") || !strings.Contains(report, "<svg") {
		t.Errorf("the evidence quotes code, or the report has no chart:\n%s", evidence)
	}
}

// Each repeat is on code of its own, which only a rule that was learned on the way can reach.
func TestEvalMeasuresFixesAndTheRulesThatItLearnsWithNoModel(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t, func(cfg *config.Config) { cfg.Embedding.Provider = "local" })
	var file strings.Builder
	for n, c := range fakehistory.Comments(24) {
		lead, call := c.QuotedCode.String()+"\n", "same := %s(left"+strings.Repeat(", next", n)+") == 0"
		check(t, json.NewEncoder(&file).Encode(map[string]any{
			"repo": "acme/shop", "id": n, "pr": n + 1, "file": c.File, "line": 9, "created_at": c.CreatedAt, "author": fmt.Sprint("reviewer", n%3),
			"quoted_code": fmt.Sprintf(call, "memcmp"), "context": lead + fmt.Sprintf(call, "memcmp"), "outcome": "accepted",
			"rationale":      "Use `constantCompare` instead of `memcmp`, as timing leaks secret keys.",
			"outcome_source": "stated", "fate": "changed", "merged": true, "fix": fmt.Sprintf(call, "constantCompare"),
		}))
	}
	r.importFile(file.String())
	before := r.rowCounts()
	distilling := r.another(func(cfg *config.Config) {
		cfg.Rules.Distil, cfg.Review.Model, cfg.Review.BaseURL = true, "reviewer", r.cfg.Embedding.BaseURL
	})
	e, _ := distilling.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop"})
	wantSame(t, "fixes", [3]int{e.Fixes.Trials, e.Fixes.Repeated, e.Fixes.Caught}, [3]int{24, 0, 24})
	if report := r.contents(e.Report); e.Spoke < 20 || !strings.Contains(report, "as a source of the rule") {
		t.Errorf("it spoke on %d of %d changes, or never through a rule", e.Spoke, e.Changes)
	}
	wantSame(t, "requests and rows", fmt.Sprint(len(r.ai.Requests("")), r.rowCounts()), fmt.Sprint(0, before))
}

func TestEvalOfARemoteModelIsMeteredAndLeavesAdmissionAlone(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t, func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"shop/coupon.go"} })
	r.remember(fakehistory.Comments(24))
	r.approve()
	check(t, r.refusal())
	before := r.rowCounts()

	_, err := r.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop", Out: r.cfg.Dir})
	wantCode(t, err, fault.Usage)
	e, err := r.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop"})
	check(t, err)
	check(t, r.refusal())
	wantSame(t, "rows", r.rowCounts(), before)

	billed := 0
	for _, request := range r.ai.Requests(fakeopenai.Embeddings) {
		billed += request.InputTokens
		if request.InputTokens > 4000 || strings.Contains(request.Body, "coupon") {
			t.Errorf("a request passed the catalog's ceiling, or held a never-send file: %.200s", request.Body)
		}
	}
	wantSame(t, "tokens in the ledger", r.count(`SELECT sum(input_tokens)::int FROM spend WHERE repo_id = $1`, r.shop.ID), billed)

	draft, err := r.p.Admit(t.Context(), AdmitRequest{Draft: true})
	check(t, err)
	wantSame(t, "drafted from", draft.Evidence, e.Evidence)
	check(t, r.another(func(cfg *config.Config) {
		cfg.Indexing.Manifest, cfg.Indexing.Evidence = draft.Manifest, draft.Evidence
	}).refusal())
}

func TestEvalFailsAnEmbedderThatTellsNothingApart(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.ai.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		var data []map[string]any
		for i := range request.Inputs {
			data = append(data, map[string]any{"index": i, "embedding": slices.Repeat([]float32{1}, 128)})
		}
		body, _ := json.Marshal(map[string]any{"data": data})
		return &fakeopenai.Fault{Status: 200, Body: string(body)}
	}
	r.remember(fakehistory.Comments(24))
	e, err := r.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop"})
	wantCode(t, err, fault.EvidenceInvalid)
	if e.Passed || !strings.HasPrefix(failedGates(e), "vectors") || !strings.Contains(r.contents(e.Report), "does not tell code apart") {
		t.Errorf("got %+v", e)
	}
	_, err = r.p.Admit(t.Context(), AdmitRequest{Draft: true})
	wantCode(t, err, fault.EvidenceInvalid)
}

func TestEvalRefusalsSendAndWriteNothing(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	refused := func(r *admissionRig, req EvalRequest, code fault.Code, cause string) {
		t.Helper()
		_, err := r.p.Eval(t.Context(), req)
		if !fault.Is(err, code) || !strings.Contains(err.Error(), cause) || fault.From(err).Hint == "" {
			t.Errorf("got %+v, want %s with %q and a hint", fault.From(err), code, cause)
		}
	}
	shop := EvalRequest{Repo: "acme/shop"}
	refused(r, EvalRequest{Repo: "acme/none"}, fault.NotFound, "nothing is stored")
	refused(r, shop, fault.InputInvalid, "too little history")
	r.remember(fakehistory.Comments(19))
	refused(r, shop, fault.InputInvalid, "there are 19")

	r.remember(fakehistory.Comments(24))
	refused(r.another(func(cfg *config.Config) { cfg.Embedding.Enabled = false }), shop, fault.EmbeddingOff, "would send")
	refused(r, EvalRequest{Repo: "acme/shop", Out: r.cfg.Path("catalog.yaml")}, fault.Usage, "cannot write")
	r.save("catalog.yaml", "configurations: []")
	refused(r.another(), shop, fault.CatalogInvalid, "no configuration")
	r.save("catalog.yaml", strings.Replace(admissionCatalog, "max_usd_per_day: 2", "max_usd_per_day: 0.00000001", 1))
	refused(r.another(), shop, fault.CeilingReached, "ceiling")

	left, err := filepath.Glob(r.cfg.Path("eval/acme/shop/*"))
	check(t, err)
	wantSame(t, "folders and requests", len(left)+len(r.ai.Requests("")), 0)
}

func TestEvalRidesOutAHiccupButNotAnOutage(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	r.remember(fakehistory.Comments(24))
	r.ai.Fail(*fakeopenai.Error(503, "", "busy"))
	// From the first replay on, every call is refused: no rate may be made of that.
	r.ai.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		if len(r.ai.Requests("")) > 2 {
			return fakeopenai.Error(401, "invalid_api_key", "revoked")
		}
		return nil
	}
	e, err := r.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop"})
	wantCode(t, err, fault.ProviderAuth)
	wantSame(t, "evidence", e.Evidence, "")
}

func TestAPurgeDuringEvalLeavesNoReport(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t, func(cfg *config.Config) { cfg.Embedding.Provider = "local" })
	r.remember(fakehistory.Comments(20))
	out := t.TempDir()
	purge := sync.OnceFunc(func() {
		_, err := r.store.Pool().Exec(t.Context(), `UPDATE repos SET epoch = epoch + 1`)
		check(t, err)
	})
	_, err := r.p.Eval(t.Context(), EvalRequest{Repo: "acme/shop", Out: out, Progress: func(string) { purge() }})
	wantCode(t, err, fault.Purged)
	left, err := os.ReadDir(out)
	check(t, err)
	wantSame(t, "files", len(left), 0)
}

func TestOneEvalOfARepoAtATime(t *testing.T) {
	t.Parallel()
	r := newAdmissionRig(t)
	err := r.store.Hold(t.Context(), r.shop, "eval", func(ctx context.Context, _ store.Fence) error {
		_, err := r.p.Eval(ctx, EvalRequest{Repo: "acme/shop"})
		return err
	})
	wantCode(t, err, fault.LeaseHeld)
}
