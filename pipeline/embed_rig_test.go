package pipeline

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// paidModel is a remote embedding model that is admitted by budget. At its
// price a token costs one cent.
type paidModel struct {
	*fakeopenai.Server
	t         *testing.T
	url, name string
	dim       int
	// ceilings are the catalog's lines for them.
	ceilings string
}

func newPaidModel(t *testing.T, name string, dim int) *paidModel {
	m := &paidModel{Server: &fakeopenai.Server{}, t: t, name: name, dim: dim, ceilings: "max_usd_per_day: 9000"}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

// configured adjusts a rig to use the model.
func (m *paidModel) configured(cfg *config.Config) {
	e := &cfg.Embedding
	e.Provider, e.Model, e.Dim, e.BaseURL, e.BatchSize, e.USDPerMillionTokens = "openai", m.name, m.dim, m.url, 4, 10_000
	cfg.Indexing.Enabled, cfg.Indexing.Admission = true, config.AdmitByBudget
	catalog := fmt.Sprintf(`configurations: [{credential_env: BULK_EMBED_KEY, provider: openai, model: %s, model_revision: one,
  dimensions: %d, usd_per_million_tokens: 10000, pricing_revision: one, egress_revision: egress-1, residency: openai,
  max_tokens_per_request: 1000, %s}]`, m.name, m.dim, m.ceilings)
	check(m.t, os.WriteFile(filepath.Join(cfg.Dir, "catalog.yaml"), []byte(catalog), 0o644))
}

// embedded lists the texts that the model was paid for, and billed their cost.
func (m *paidModel) embedded() (texts []string) {
	for _, request := range m.Requests(fakeopenai.Embeddings) {
		if request.InputTokens > 0 {
			texts = append(texts, request.Inputs...)
		}
	}
	return texts
}

func (m *paidModel) billedCents() (cents int) {
	for _, request := range m.Requests(fakeopenai.Embeddings) {
		cents += request.InputTokens
	}
	return cents
}

func localOfDim(dim int) func(*config.Config) {
	return func(cfg *config.Config) { cfg.Embedding.Dim = dim }
}

// flaggedLine is a line of code, of fixed length, unlike that of any other n.
func flaggedLine(n int) string {
	return fmt.Sprintf("ledger%03[1]d.postEntry%03[1]d(account%03[1]d, amount%03[1]d*rate%03[1]d)", n)
}

func flaggedLines(from, to int) (code []string) {
	for n := from; n < to; n++ {
		code = append(code, flaggedLine(n))
	}
	return code
}

// storeFindings stores a finding on each piece of code, with no vector.
func (r *rig) storeFindings(name, path string, code ...string) (repo store.Repo, ids []int64) {
	r.t.Helper()
	repo, err := r.store.EnsureRepo(r.t.Context(), name)
	check(r.t, err)
	var occurrences []finding.Occurrence
	for _, line := range code {
		f := finding.Finding{File: path, Category: "bug", QuotedCode: scrub.Clean(line), Context: scrub.Clean(line), Rationale: scrub.Const("This rounds twice.")}
		f.Fingerprint = finding.Fingerprint(path, f.Category, f.QuotedCode)
		occurrences = append(occurrences, finding.Occurrence{Finding: f, SourceID: f.Fingerprint, Outcome: finding.Unknown, CreatedAt: time.Now()})
	}
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error {
		put, err := tx.PutOccurrences(r.t.Context(), occurrences)
		ids = put.FindingIDs
		return err
	}))
	return repo, ids
}

// owe queues an embed_write job for the findings of a new review, and takes it off the queue.
func (r *rig) owe(repo store.Repo, findingIDs []int64) (job queuedJob, reviewID int64) {
	r.t.Helper()
	reviewID = pgtest.Value[int64](r.t, r.store.Pool(), `INSERT INTO reviews (repo_id, request) VALUES ($1, '{}') RETURNING id`, repo.ID)
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error {
		return r.p.requestVectors(r.t.Context(), tx, reviewID, findingIDs)
	}))
	job, _ = r.nextJob()
	return job, reviewID
}

// bulkRun is the state that a backfill keeps between its slices.
type bulkRun struct {
	afterID            int64
	embedded, rejected int
	// committed, if set, is called after each batch.
	committed func()
}

func (r *rig) bulkSlice(ctx context.Context, repo store.Repo, run *bulkRun, length time.Duration) (done bool, err error) {
	s := slice.Slice{Fence: store.Fence{Repo: repo}, StopAt: time.Now().Add(length)}
	return r.p.vectors.EmbedMissing(ctx, s, run.afterID, func(_ *store.Tx, lastID int64, embedded, rejected int) error {
		run.afterID, run.embedded, run.rejected = lastID, run.embedded+embedded, run.rejected+rejected
		if run.committed != nil {
			run.committed()
		}
		return nil
	})
}

// embedRepo embeds all that the repo lacks, as a backfill would.
func (r *rig) embedRepo(repo store.Repo) (run bulkRun, err error) {
	_, err = r.bulkSlice(r.t.Context(), repo, &run, time.Hour)
	return run, err
}

// withVectors stores findings on the lines, and embeds them.
func (r *rig) withVectors(name string, from, to int) store.Repo {
	r.t.Helper()
	repo, _ := r.storeFindings(name, "ledger.go", flaggedLines(from, to)...)
	_, err := r.embedRepo(repo)
	check(r.t, err)
	return repo
}

func (r *rig) recallLine(name string, n int) (Recalled, error) {
	return r.p.Recall(r.t.Context(), RecallRequest{Repo: name, Diff: strings.NewReader(newFileDiff("ledger.go", flaggedLine(n))), Retrievers: []string{"vector"}, All: true})
}

// wantRecalled requires the vector retriever to put the finding on that line first.
func (r *rig) wantRecalled(name string, n int) {
	r.t.Helper()
	got, err := r.recallLine(name, n)
	if err != nil || len(got.Precedents) == 0 || got.Precedents[0].QuotedCode.String() != flaggedLine(n) {
		r.t.Fatalf("recall of line %d: got %+v and %v", n, got, err)
	}
}

// vectorCounts words how many vectors each space holds.
func (r *rig) vectorCounts() string {
	r.t.Helper()
	return pgtest.Value[string](r.t, r.store.Pool(), `
		SELECT coalesce(string_agg(model || '=' || n, ' ' ORDER BY model), '')
		FROM (SELECT model, count(*) AS n FROM finding_embeddings GROUP BY model) AS spaces`)
}

func (r *rig) chargedCents(purpose models.Purpose) int {
	r.t.Helper()
	return r.count(`SELECT (coalesce(sum(usd), 0) * 100)::int FROM spend WHERE purpose = $1`, string(purpose))
}

func (r *rig) bySQL(sql string, args ...any) {
	r.t.Helper()
	_, err := r.store.Pool().Exec(context.Background(), sql, args...)
	check(r.t, err)
}

// nextDay makes all spending so far that of earlier days.
func (r *rig) nextDay() {
	r.bySQL(`WITH old AS (DELETE FROM spend RETURNING *) INSERT INTO spend
		SELECT day - 1, purpose, repo_id, calls, input_tokens, output_tokens, usd, held_usd, held_until FROM old`)
}
