package pipeline

import (
	"context"
	"fmt"
	"testing"

	"precedent/internal/fault"
	"precedent/store"
)

func (r *rig) onlyRepoStatus() RepoStatus {
	r.t.Helper()
	status, err := r.p.Status(r.t.Context())
	check(r.t, err)
	return status.Repos[0]
}

func TestStatusDuringAMove(t *testing.T) {
	t.Parallel()
	b := newPaidModel(t, "b", 48)
	b.ceilings = "max_usd_per_day: 9, max_usd_per_repo_per_day: 5"
	old := newRig(t, newPaidModel(t, "a", 32).configured)
	repo := old.withVectors("acme/shop", 0, 6)
	old.nextDay()
	r := old.restarted(b.configured)
	wantCode(t, r.onlyRepoStatus().LastError, fault.StoreDimMismatch)
	r.oneBatch(r.startReembed())
	r.owe(r.storeFindings("acme/shop", "ledger.go", flaggedLine(6)))

	var status Status
	check(t, r.store.Hold(t.Context(), repo, "bulk", func(ctx context.Context, _ store.Fence) (err error) {
		status, err = r.p.Status(ctx)
		return err
	}))
	got, usd := status.Repos[0], float64(b.billedCents())/100
	wantSame(t, "counts", fmt.Sprint(got.Findings, got.Vectors, got.VectorsOwed, got.VectorsBySpace), "7 6 1 map[a@localhost/32:6 b@localhost/48:4]")
	wantSame(t, "spaces", got.Space+" "+got.MovingTo, "a@localhost/32 b@localhost/48")
	wantSame(t, "lease", got.Leases[0].Name, "bulk")
	wantSame(t, "progress", string(got.Tasks[0].Progress), `{"embedded": 4, "rejected": 0}`)
	wantSame(t, "last error", got.LastError, nil)
	wantSame(t, "the repo's spending", got.BulkUSDToday, usd)
	wantSame(t, "spending", status.Spend[3],
		SpendStatus{Purpose: "bulk", Calls: 1, Cost: store.Cost{InputTokens: int64(b.billedCents()), USD: usd}, MaxUSD: 9, MaxUSDOfRepo: 5})
	wantSame(t, "admission", status.Admission.State, "admitted")
}

func TestStatusShowsAnErrorUntilItIsMadeGood(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLine(0))
	job, _ := r.owe(repo, ids)
	check(t, r.p.EmbedWriteFailed(t.Context(), job.ref, fault.New(fault.ProviderAuth, "refused").Transient(), false))
	wantCode(t, r.onlyRepoStatus().LastError, fault.ProviderAuth)
	check(t, r.runJob(job))
	wantSame(t, "after the retry", r.onlyRepoStatus().LastError, nil)

	const addTask = `INSERT INTO tasks (repo_id, kind, params, status, error) VALUES ($1, 'backfill', '{}', $2, $3)`
	r.bySQL(addTask, repo.ID, store.Paused, fault.New(fault.CeilingReached, "full"))
	wantCode(t, r.onlyRepoStatus().LastError, fault.CeilingReached)
	r.bySQL(addTask, repo.ID, store.Done, nil)
	wantSame(t, "after a later backfill", r.onlyRepoStatus().LastError, nil)
}
