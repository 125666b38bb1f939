package pipeline

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/vectors"
)

const (
	atOnce = 4
	// fromLine is the first line that gathered holds back.
	fromLine = 500
)

// upToSpeed returns a rig whose pace has reached atOnce batches of four, and the number of texts that took.
func upToSpeed(t *testing.T, m *paidModel) (*rig, int) {
	t.Helper()
	r := newRig(t, m.configured, func(cfg *config.Config) { cfg.Embedding.Concurrency = atOnce })
	for n := 4; n < fromLine; n += 4 {
		e, err := r.p.models.Embedder(t.Context(), r.withVectors("acme/first", n-4, n), models.Bulk)
		if check(t, err); vectors.PerCommit(e) == 4*atOnce {
			return r, n
		}
	}
	t.Fatal("the pace never rose")
	return nil, 0
}

// gathered answers none of the first n requests from fromLine on until all have come, and fails the one that starts at a line.
func gathered(n, line int, with *fakeopenai.Fault) func(fakeopenai.Request) *fakeopenai.Fault {
	var mu sync.Mutex
	all := make(chan struct{})
	return func(request fakeopenai.Request) *fakeopenai.Fault {
		if request.Inputs[0] < flaggedLine(fromLine) {
			return nil
		}
		mu.Lock()
		n--
		left := n
		mu.Unlock()
		if left == 0 {
			close(all)
		}
		if <-all; left >= 0 && request.Inputs[0] == flaggedLine(line) {
			return with
		}
		return nil
	}
}

func wantEachPaidOnce(t *testing.T, texts []string, want int) {
	t.Helper()
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(texts)))); len(texts) != want || distinct != want {
		t.Errorf("paid for %d texts, %d of them distinct, want %d", len(texts), distinct, want)
	}
}

func TestAFailedRequestLosesNothingThatItsSiblingsPaidFor(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.Intercept = gathered(atOnce, fromLine, &fakeopenai.Fault{Status: 503})
	r, before := upToSpeed(t, m)
	repo, ids := r.storeFindings("acme/shop", "ledger.go", flaggedLines(fromLine, fromLine+40)...)
	run, err := r.embedRepo(repo)
	wantCode(t, err, fault.ProviderUnavailable)
	if run.embedded != 4*(atOnce-1) || run.rejected != 0 || run.afterID >= ids[0] {
		t.Fatalf("got %+v", run)
	}
	done, err := r.bulkSlice(t.Context(), repo, &run, time.Hour)
	if !done || err != nil || run.embedded != 40 || run.rejected != 0 {
		t.Fatalf("done %v, %v, %+v", done, err, run)
	}
	wantEachPaidOnce(t, m.embedded(), before+40)
	for n := range 4 * atOnce {
		r.wantRecalled(repo.Name, fromLine+n)
	}
}

func TestOneRateLimitPausesAllBulkWorkAndNoReview(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.Intercept = gathered(atOnce, fromLine, &fakeopenai.Fault{Status: 429, Header: http.Header{"Retry-After": {"600"}}})
	r, before := upToSpeed(t, m)
	for _, name := range []string{"acme/shop", "acme/other"} {
		repo, _ := r.storeFindings(name, "ledger.go", flaggedLines(fromLine, fromLine+40)...)
		_, err := r.embedRepo(repo)
		wantCode(t, err, fault.ProviderRateLimited)
		wantSame(t, "requests", len(m.Requests("")), before/4+atOnce)
	}
	wantSame(t, "cents charged", r.chargedCents(models.Bulk), m.billedCents())
	r.wantRecalled("acme/shop", fromLine+4)
}

func TestBatchesInFlightPayOnceForATextThatTheyShare(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.Intercept = gathered(atOnce, 0, nil)
	r, before := upToSpeed(t, m)
	for n := range atOnce {
		r.storeFindings("acme/shop", fmt.Sprintf("ledger%d.go", n), append(flaggedLines(fromLine, fromLine+3), flaggedLine(600+n))...)
	}
	r.withVectors("acme/shop", 0, 0)
	wantEachPaidOnce(t, m.embedded(), before+3+atOnce)
	wantSame(t, "vectors", r.count(`SELECT count(*) FROM finding_embeddings WHERE repo = 'acme/shop'`), 4*atOnce)
}

func TestRequestsAtOnceStayInsideTheCeilingAndUseItUp(t *testing.T) {
	t.Parallel()
	const ceiling = 2000
	m := newPaidModel(t, "a", 32)
	m.ceilings = fmt.Sprint("max_usd_per_day: ", ceiling/100)
	r, _ := upToSpeed(t, m)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(fromLine, fromLine+200)...)
	_, err := r.embedRepo(repo)
	wantCode(t, err, fault.CeilingReached)
	if strings.Contains(err.Error(), "in flight") {
		t.Errorf("its own requests made it wait: %v", err)
	}
	if billed, bound := m.billedCents(), len(flaggedLine(0))+4; billed > ceiling || billed <= ceiling-bound {
		t.Errorf("billed %d cents of %d, with %d set aside for a text", billed, ceiling, bound)
	}
	wantSame(t, "cents charged", r.chargedCents(models.Bulk), m.billedCents())
	wantEachPaidOnce(t, m.embedded(), r.count(`SELECT count(*) FROM finding_embeddings`))
}
