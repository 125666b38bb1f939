package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/vectors"
)

func TestBulkResumesFromItsCursor(t *testing.T) {
	t.Parallel()
	r := newRig(t, localOfDim(16))
	findings := 2*vectors.PerCommit(embed.NewLocal(0)) + 5
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, findings)...)
	var run bulkRun
	done, err := r.bulkSlice(t.Context(), repo, &run, 0)
	if done || err != nil || run.embedded != vectors.PerCommit(embed.NewLocal(0)) {
		t.Fatalf("a slice that is due at once: done %v, %v, %+v", done, err, run)
	}
	done, err = r.bulkSlice(t.Context(), repo, &run, time.Hour)
	if !done || err != nil || run.embedded != findings || r.count(`SELECT count(*) FROM finding_embeddings`) != findings {
		t.Fatalf("done %v, %v, %+v", done, err, run)
	}
	wantSame(t, "rows in the ledger", r.count(`SELECT count(*) FROM spend`), 0)
}

func TestIdenticalTextIsEmbeddedOnce(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	for _, path := range []string{"a.go", "b.go", "c.go"} {
		r.storeFindings("acme/shop", path, flaggedLines(0, 3)...)
	}
	r.withVectors("acme/shop", 0, 5)
	r.restarted(m.configured).withVectors("acme/fork", 3, 7)
	wantSame(t, "texts sent", fmt.Sprint(m.embedded()), fmt.Sprint(flaggedLines(0, 7)))
	wantSame(t, "vectors", r.vectorCounts(), "a@localhost/32=18")
	r.wantRecalled("acme/fork", 4)
}

func TestNothingIsKeptOfADeletedVector(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	r.withVectors("acme/shop", 0, 2)
	r.bySQL(`DELETE FROM finding_embeddings`)
	r.withVectors("acme/shop", 0, 2)
	wantSame(t, "texts sent", len(m.embedded()), 4)
	r.bySQL(`DELETE FROM findings`)
	wantSame(t, "digests", r.count(`SELECT count(*) FROM code_digests`), 0)
}

func TestNeverSendCoversWhatWasStoredBeforeTheRule(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	before := newRig(t, localOfDim(32))
	_, secret := before.storeFindings("acme/shop", "billing/rates.go", flaggedLine(9))
	repo := before.withVectors("acme/shop", 0, 2)

	r := before.restarted(m.configured, func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"billing/**"} })
	wantSame(t, "progress", r.reembedAll()[0].ReembedProgress, ReembedProgress{Embedded: 2, Rejected: 1})
	run, err := r.embedRepo(repo)
	check(t, err)
	wantSame(t, "rejected", run.rejected, 1)
	job, _ := r.owe(repo, secret)
	check(t, r.runJob(job))
	wantSame(t, "texts sent", fmt.Sprint(m.embedded()), fmt.Sprint(flaggedLines(0, 2)))
}

func TestBulkGoesOnPastARejectedTextAndStopsAtAMalformedReply(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.Intercept = func(r fakeopenai.Request) *fakeopenai.Fault {
		if slices.Contains(r.Inputs, flaggedLine(5)) {
			return fakeopenai.Error(400, "", "")
		}
		return nil
	}
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 10)...)
	one := `{"index":0,"embedding":[1` + strings.Repeat(",1", 31) + `]}`
	m.Fail(fakeopenai.Fault{Status: 200, Body: `{"data":[` + one + `]}`})
	_, err := r.embedRepo(repo)
	wantCode(t, err, fault.ProviderMalformed)
	wantSame(t, "vectors", r.vectorCounts(), "")

	run, err := r.embedRepo(repo)
	if err != nil || run.embedded != 9 || run.rejected != 1 {
		t.Errorf("got %+v and %v", run, err)
	}
}

func TestAdmissionIsCheckedBeforeEachCall(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 10)...)
	run := bulkRun{committed: func() { r.cfg.Indexing.Enabled = false }}
	_, err := r.bulkSlice(t.Context(), repo, &run, time.Hour)
	wantCode(t, err, fault.IndexingOff)
	_, err = r.embedRepo(repo)
	wantCode(t, err, fault.IndexingOff)
	wantSame(t, "requests", len(m.Requests("")), 1)
}

func TestOutagePartWayKeepsWhatWasPaidFor(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.MaxInputs = 2
	// The whole batch, a control text, and then each half.
	m.Fail(fakeopenai.Fault{}, fakeopenai.Fault{}, fakeopenai.Fault{}, fakeopenai.Fault{Status: 503})
	r := newRig(t, m.configured)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 4)...)
	run, err := r.embedRepo(repo)
	wantCode(t, err, fault.ProviderUnavailable)
	if run.embedded != 2 || run.rejected != 0 || run.afterID != ids[2]-1 {
		t.Fatalf("got %+v", run)
	}
	_, err = r.bulkSlice(t.Context(), repo, &run, time.Hour)
	check(t, err)
	wantSame(t, "texts sent after the control", fmt.Sprint(m.embedded()[1:]), fmt.Sprint(flaggedLines(0, 4)))
}

func TestPurgeDuringACallStoresNothing(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 3)...)
	m.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		r.bySQL(`UPDATE repos SET epoch = epoch + 1`)
		return nil
	}
	_, err := r.embedRepo(repo)
	wantCode(t, err, fault.Purged)
	wantSame(t, "vectors and digests", r.count(`SELECT (SELECT count(*) FROM finding_embeddings) + (SELECT count(*) FROM code_digests)`), 0)
	wantSame(t, "cents charged", r.chargedCents(models.Bulk), m.billedCents())
}
