package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/store"
)

// startReembed asks for the one repo that needs it to be moved.
func (r *rig) startReembed() queuedJob {
	r.t.Helper()
	_, err := r.p.RequestReembed(r.t.Context(), "")
	check(r.t, err)
	job, _ := r.nextJob()
	return job
}

// oneBatch gives the job a slice that is due at once.
func (r *rig) oneBatch(job queuedJob) {
	r.t.Helper()
	if done, err := r.runSlice(job, 0); done || err != nil {
		r.t.Fatalf("done %v, %v", done, err)
	}
}

func (r *rig) reembedAll() []ReembedRepo {
	r.t.Helper()
	result, err := r.p.RequestReembed(r.t.Context(), "")
	check(r.t, err)
	r.drain()
	for i, repo := range result.Repos {
		task, err := r.p.Task(r.t.Context(), repo.TaskID)
		check(r.t, err)
		check(r.t, result.Repos[i].Update(task))
	}
	return result.Repos
}

func TestModelsOfEqualDimensionAreNeverCompared(t *testing.T) {
	t.Parallel()
	a := newRig(t, newPaidModel(t, "a", 32).configured)
	a.withVectors("acme/shop", 0, 3)
	b := a.restarted(newPaidModel(t, "b", 32).configured)
	if got, err := b.recallLine("acme/shop", 1); err != nil || len(got.Precedents) > 0 {
		t.Fatalf("got %+v and %v", got, err)
	}
	b.withVectors("acme/shop", 0, 3)
	wantSame(t, "vectors", a.vectorCounts(), "a@localhost/32=3 b@localhost/32=3")
	a.wantRecalled("acme/shop", 1)
	b.wantRecalled("acme/shop", 1)
}

func TestDimensionIsFixedUntilReembedChangesIt(t *testing.T) {
	t.Parallel()
	// A wrong first guess, which stored nothing, fixes nothing.
	guess := newRig(t, localOfDim(16))
	guess.withVectors("acme/shop", 0, 0)
	narrow, wide := guess.restarted(localOfDim(64)), guess.restarted(localOfDim(3072))
	narrow.withVectors("acme/shop", 0, 3)
	narrow.withVectors("acme/site", 3, 5)

	wantMismatch := func(r *rig) {
		t.Helper()
		_, err := r.recallLine("acme/shop", 1)
		wantCode(t, err, fault.StoreDimMismatch)
		repo, ids := r.storeFindings("acme/new", "ledger.go", flaggedLine(7))
		_, err = r.embedRepo(repo)
		wantCode(t, err, fault.StoreDimMismatch)
		job, _ := r.owe(repo, ids)
		wantCode(t, r.runJob(job), fault.StoreDimMismatch)
	}
	wantMismatch(wide)
	_, err := wide.p.RequestReembed(t.Context(), "acme/shop")
	wantCode(t, err, fault.StoreDimMismatch)
	narrow.wantRecalled("acme/shop", 1)

	wantSame(t, "repos moved", len(wide.reembedAll()), 2)
	wantSame(t, "vectors", wide.vectorCounts(), wide.p.models.ConfiguredSpace().Key+"=5")
	wide.wantRecalled("acme/site", 4)
	wantMismatch(narrow)
	wantSame(t, "repos moved by a second run", len(wide.reembedAll()), 0)
}

func TestOldVectorsServeUntilTheNewAreComplete(t *testing.T) {
	t.Parallel()
	a, b := newPaidModel(t, "a", 32), newPaidModel(t, "b", 48)
	old := newRig(t, a.configured)
	// Stored first, so that the cursor has passed it by the time it is posted.
	repo, late := old.storeFindings("acme/shop", "ledger.go", flaggedLine(20))
	old.withVectors("acme/shop", 0, 9)
	old.bySQL(`DELETE FROM finding_embeddings WHERE finding_id = $1`, late[0])

	r := old.restarted(b.configured)
	job := r.startReembed()
	r.oneBatch(job)
	wantSame(t, "vectors", r.vectorCounts(), "a@localhost/32=9 b@localhost/48=3")
	r.wantRecalled("acme/shop", 8)
	old.wantRecalled("acme/shop", 8)
	wantSame(t, "requests to the new model", len(b.Requests("")), 1)

	_, fresh := r.storeFindings("acme/shop", "ledger.go", flaggedLine(21))
	write, _ := r.owe(repo, append(late, fresh...))
	check(t, r.runJob(write))
	r.wantRecalled("acme/shop", 20)

	// Asking again, after an interruption, joins the task.
	r = r.restarted(b.configured)
	wantSame(t, "a second job", r.startReembed(), queuedJob{})
	check(t, r.runJob(job))
	wantSame(t, "vectors", r.vectorCounts(), "b@localhost/48=11")
	wantSame(t, "texts sent to the new model", len(b.embedded()), 11)
	asked := len(a.Requests(""))
	r.wantRecalled("acme/shop", 20)
	wantSame(t, "requests to the old model", len(a.Requests("")), asked)
}

func TestVectorMadeAcrossTheSwitchIsMadeAgain(t *testing.T) {
	t.Parallel()
	a := newPaidModel(t, "a", 32)
	old := newRig(t, a.configured)
	old.withVectors("acme/shop", 0, 2)
	r := old.restarted(localOfDim(32))
	move := r.startReembed()
	write, _ := r.owe(r.storeFindings("acme/shop", "ledger.go", flaggedLine(2)))
	a.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		if err := r.runJob(move); err != nil {
			t.Error(err)
		}
		return nil
	}
	// Nor may a worker that still has the old settings write to the old space.
	for _, worker := range []*rig{r, old} {
		if why := fault.From(worker.runJob(write)); why == nil || !why.Retryable {
			t.Fatalf("got %+v, want a retry", why)
		}
	}
	check(t, r.runJob(write))
	wantSame(t, "vectors", r.vectorCounts(), r.p.models.ConfiguredSpace().Key+"=3")
}

func TestReembedLeavesDeletedVectorsDeleted(t *testing.T) {
	t.Parallel()
	b := newPaidModel(t, "b", 32)
	old := newRig(t, localOfDim(32))
	old.withVectors("acme/gone", 0, 2)
	old.withVectors("acme/going", 2, 4)
	old.withVectors("acme/kept", 4, 6)
	old.bySQL(`DELETE FROM finding_embeddings WHERE repo = 'acme/gone'`)
	b.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		old.bySQL(`DELETE FROM finding_embeddings WHERE repo = 'acme/going'`)
		return nil
	}
	r := old.restarted(b.configured)
	r.reembedAll()
	wantSame(t, "vectors", r.vectorCounts(), "b@localhost/32=2")
	r.withVectors("acme/gone", 0, 0)
	r.wantRecalled("acme/gone", 1)
}

func TestReembedCanChangeItsMind(t *testing.T) {
	t.Parallel()
	a := newRig(t, newPaidModel(t, "a", 32).configured)
	a.withVectors("acme/shop", 0, 9)
	b, c := a.restarted(newPaidModel(t, "b", 48).configured), a.restarted(newPaidModel(t, "c", 64).configured)
	toB := b.startReembed()
	b.oneBatch(toB)
	toC := c.startReembed()
	c.oneBatch(toC)
	c.wantRecalled("acme/shop", 8)
	// A worker with other settings must not do the work, nor end it.
	wantCode(t, b.runJob(toC), fault.ConfigInvalid)

	wantSame(t, "progress", a.reembedAll()[0].ReembedProgress, ReembedProgress{})
	if b.runJob(toB) == nil || c.runJob(toC) == nil {
		t.Error("a move that was replaced ran to its end")
	}
	wantSame(t, "vectors", a.vectorCounts(), "a@localhost/32=9")
	a.wantRecalled("acme/shop", 8)
}

func TestReembedNeedsAdmissionButItsDryRunDoesNot(t *testing.T) {
	t.Parallel()
	b := newPaidModel(t, "b", 48)
	old := newRig(t, localOfDim(32))
	old.withVectors("acme/shop", 0, 5)
	old.storeFindings("acme/shop", "ledger.go", flaggedLine(5))
	r := old.restarted(b.configured, func(cfg *config.Config) { cfg.Indexing.Enabled = false })
	_, err := r.p.RequestReembed(t.Context(), "")
	wantCode(t, err, fault.IndexingOff)
	dry, err := r.p.EstimateReembed(t.Context(), "")
	if err != nil || dry.Estimate.Findings != 5 || dry.Estimate.Tokens == 0 || dry.Estimate.USD == 0 {
		t.Errorf("got %+v and %v", dry.Estimate, err)
	}
	wantSame(t, "requests and tasks", len(b.Requests(""))+r.count(`SELECT count(*) FROM tasks`), 0)
	old.wantRecalled("acme/shop", 1)
}

func TestReembedOfOneRepo(t *testing.T) {
	t.Parallel()
	old := newRig(t, localOfDim(32))
	old.withVectors("acme/shop", 0, 2)
	old.withVectors("acme/site", 2, 5)
	r := old.restarted(newPaidModel(t, "b", 32).configured)
	_, err := r.p.RequestReembed(t.Context(), "acme/typo")
	wantCode(t, err, fault.NotFound)
	_, err = r.p.RequestReembed(t.Context(), "Acme/Shop")
	check(t, err)
	r.drain()
	wantSame(t, "vectors", r.vectorCounts(), "b@localhost/32=2 "+old.p.models.ConfiguredSpace().Key+"=3")
}

func TestEachKeyGoesOnlyToItsOwnServer(t *testing.T) {
	keyOf := func(role string) string { return role + "-" + strings.Repeat("k7", 10) }
	t.Setenv("OPENAI_API_KEY", keyOf("general"))
	t.Setenv("PRECEDENT_EMBED_API_KEY", keyOf("new"))
	t.Setenv("BULK_EMBED_KEY", keyOf("bulk"))
	t.Setenv("PRECEDENT_OLD_EMBED_API_KEY", "")
	a, b := newPaidModel(t, "a", 32), newPaidModel(t, "b", 32)
	old := newRig(t, a.configured)
	old.withVectors("acme/shop", 0, 1)
	r := old.restarted(b.configured)
	job := r.startReembed()
	r.wantRecalled("acme/shop", 0)
	t.Setenv("PRECEDENT_OLD_EMBED_API_KEY", keyOf("old"))
	r.wantRecalled("acme/shop", 0)
	check(t, r.runJob(job))
	r.wantRecalled("acme/shop", 0)

	var sent []string
	for _, request := range append(a.Requests(""), b.Requests("")...) {
		role, _, _ := strings.Cut(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), "-")
		sent = append(sent, request.Model+":"+role)
	}
	wantSame(t, "keys sent", fmt.Sprint(sent), "[a:bulk a: a:old b:bulk b:new]")
	wantSame(t, "keys stored", r.count(`SELECT count(*) FROM spaces s WHERE s::text LIKE '%k7k7%'`), 0)
}

func TestPurgeEndsAMove(t *testing.T) {
	t.Parallel()
	old := newRig(t, localOfDim(32))
	repo := old.withVectors("acme/shop", 0, 2)
	r := old.restarted(localOfDim(64))
	r.startReembed()
	r.owe(r.storeFindings("acme/shop", "ledger.go", flaggedLine(2)))
	check(t, r.store.Write(t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error { return tx.DeleteEmbeddingWork(t.Context()) }))
	wantSame(t, "work left", r.count(`SELECT (SELECT count(*) FROM space_moves) + (SELECT count(*) FROM embed_requests)`), 0)
}
