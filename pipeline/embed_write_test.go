package pipeline

import (
	"fmt"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

func (r *rig) wantSemanticWrite(reviewID int64, want string) {
	r.t.Helper()
	got, err := r.store.VectorWriteStatus(r.t.Context(), reviewID)
	check(r.t, err)
	wantSame(r.t, "semantic_write", got, want)
}

func TestEmbedWriteEmbedsTheCodeOnce(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	// New findings need no admission.
	r := newRig(t, m.configured, func(cfg *config.Config) { cfg.Indexing.Enabled = false })
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 6)...)
	job, review := r.owe(repo, append(ids, 0, ids[0]))
	r.wantSemanticWrite(review, "queued")
	check(t, r.runJob(job))
	check(t, r.runJob(job))
	r.wantSemanticWrite(review, "upserted=6")

	job, review = r.owe(repo, ids[:2])
	check(t, r.runJob(job))
	r.wantSemanticWrite(review, "upserted=2")
	wantSame(t, "vectors", r.vectorCounts(), "a@localhost/32=6")
	wantSame(t, "texts sent", fmt.Sprint(m.embedded()), fmt.Sprint(flaggedLines(0, 6)))
	wantSame(t, "cents charged", r.chargedCents(models.Write), m.billedCents())
	r.wantRecalled("acme/shop", 3)
}

func TestReviewWithNoFindingsNeedsNoEmbedWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	repo, _ := r.storeFindings("acme/shop", "ledger.go")
	job, review := r.owe(repo, nil)
	wantSame(t, "job", job, queuedJob{})
	r.wantSemanticWrite(review, "upserted=0")
}

func TestEmbedWriteLosesNoVector(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 6)...)
	job, review := r.owe(repo, ids)
	m.Fail(fakeopenai.Fault{}) // the first batch gets through
	for _, failure := range []fakeopenai.Fault{
		*fakeopenai.Error(503, "", ""), *fakeopenai.Error(401, "invalid_api_key", ""), *fakeopenai.Error(429, "insufficient_quota", ""),
		*fakeopenai.Error(404, "model_not_found", ""), {Status: 200, Body: `{"data":[]}`},
	} {
		m.Fail(failure)
		if failure.Status == 404 {
			m.Fail(failure) // for the control text
		}
		why := fault.From(r.runJob(job))
		if why == nil || !why.Retryable {
			t.Fatalf("HTTP %d: got %+v, want a retry", failure.Status, why)
		}
		// Even when that was the job's last attempt.
		check(t, r.p.EmbedWriteFailed(t.Context(), job.ref, why, true))
		r.wantSemanticWrite(review, "error")
		job, _ = r.nextJob()
	}
	check(t, r.runJob(job))
	r.wantSemanticWrite(review, "upserted=6")
	wantSame(t, "texts sent", len(m.embedded()), 6)
}

func TestSwitchingOffStopsQueuedEmbedding(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	r.withVectors("acme/shop", 0, 2)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLine(2))
	job, review := r.owe(repo, ids)

	off := r.restarted(m.configured, func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	check(t, off.runJob(job))
	_, err := off.embedRepo(repo)
	wantCode(t, err, fault.EmbeddingOff)
	job, _ = off.owe(repo, ids)
	wantSame(t, "job", job, queuedJob{})
	r.wantSemanticWrite(review, "")
	wantSame(t, "requests", len(m.Requests("")), 1)
	wantSame(t, "vectors", r.vectorCounts(), "a@localhost/32=2")
}

func TestVectorOfAFindingThatWentIsNotStored(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 3)...)
	m.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		r.bySQL(`DELETE FROM findings WHERE id = $1`, ids[1])
		return nil
	}
	job, review := r.owe(repo, ids)
	check(t, r.runJob(job))
	r.wantSemanticWrite(review, "upserted=2")
	wantSame(t, "digests", r.count(`SELECT count(*) FROM code_digests`), 2)
}

func TestFinishedEmbedRequestsDoNotPileUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for n := range 3 {
		repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLine(n))
		check(t, r.store.Write(t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error { return r.p.requestVectors(t.Context(), tx, 0, ids) }))
		r.drain()
	}
	wantSame(t, "vectors", r.count(`SELECT count(*) FROM finding_embeddings`), 3)
	wantSame(t, "requests", r.count(`SELECT count(*) FROM embed_requests`), 1)
}
