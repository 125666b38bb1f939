package pipeline

import (
	"context"
	"strings"
	"testing"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/review"
)

// lineBound is what is reserved for one flaggedLine, in cents.
var lineBound = len(flaggedLine(0)) + 4

func wantPauseUntilTomorrow(t *testing.T, err error, hint string) {
	t.Helper()
	wantCode(t, err, fault.CeilingReached)
	why := fault.From(err)
	if at := why.ResumeAt.UTC(); at.Sub(at.Round(24*time.Hour)).Abs() > 10*time.Minute || !strings.Contains(why.Hint, hint) {
		t.Fatalf("got %+v", why)
	}
}

func TestBulkPausesAtTheCeilingAndGoesOnTheNextDay(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	// Less than the bound of one batch.
	m.ceilings = "max_usd_per_day: 2.00"
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLines(0, 16)...)
	var run bulkRun
	_, err := r.bulkSlice(t.Context(), repo, &run, time.Hour)
	wantPauseUntilTomorrow(t, err, "max_usd_per_day")
	if spent := m.billedCents(); spent > 200 || spent+lineBound <= 200 || r.chargedCents(models.Bulk) != spent {
		t.Fatalf("spent %d cents of 200, and charged %d", spent, r.chargedCents(models.Bulk))
	}
	wantSame(t, "vectors stored", run.embedded, len(m.embedded()))

	r = r.restarted(m.configured)
	_, err = r.bulkSlice(t.Context(), repo, &run, time.Hour)
	wantPauseUntilTomorrow(t, err, "max_usd_per_day")
	r.wantRecalled("acme/shop", 0)

	r.nextDay()
	done, err := r.bulkSlice(t.Context(), repo, &run, time.Hour)
	if !done || err != nil || run.embedded != 16 || run.rejected != 0 {
		t.Errorf("done %v, %v, %+v", done, err, run)
	}
}

func TestOneRepoCannotUseUpTheDay(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.ceilings = "max_usd_per_day: 9, max_usd_per_repo_per_day: 1"
	r := newRig(t, m.configured)
	large, _ := r.storeFindings("acme/large", "ledger.go", flaggedLines(0, 30)...)
	_, err := r.embedRepo(large)
	wantPauseUntilTomorrow(t, err, "max_usd_per_repo_per_day")
	r.withVectors("acme/small", 30, 32)
}

func TestUnknownOutcomeStaysCharged(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLine(0))
	m.Fail(*fakeopenai.Error(429, "", ""), fakeopenai.Fault{Drop: true})
	for _, cents := range []int{0, lineBound} {
		if _, err := r.embedRepo(repo); err == nil {
			t.Fatal("the call did not fail")
		}
		wantSame(t, "cents charged", r.chargedCents(models.Bulk), cents)
		r = r.restarted(m.configured) // The first process would wait out the rate limit.
	}
}

func TestCancellationDoesNotStopTheSettling(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured)
	repo, _ := r.storeFindings("acme/shop", "ledger.go", flaggedLine(0))
	ctx, cancel := context.WithCancel(t.Context())
	m.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		if held := r.count(`SELECT (held_usd * 100)::int FROM spend`); held != lineBound {
			t.Errorf("%d cents are reserved during the call", held)
		}
		cancel()
		return &fakeopenai.Fault{Delay: time.Hour}
	}
	_, err := r.bulkSlice(ctx, repo, &bulkRun{}, time.Hour)
	wantCode(t, err, fault.Interrupted)
	wantSame(t, "cents charged", r.chargedCents(models.Bulk), lineBound)
	wantSame(t, "cents unsettled", r.count(`SELECT (held_usd * 100)::int FROM spend`), 0)
}

func TestCallInFlightPausesOthersOnlyBriefly(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	m.ceilings = "max_usd_per_day: 1"
	r := newRig(t, m.configured)
	first, _ := r.storeFindings("acme/first", "ledger.go", flaggedLine(0))
	second, _ := r.storeFindings("acme/second", "ledger.go", flaggedLine(1))
	m.Intercept = func(request fakeopenai.Request) *fakeopenai.Fault {
		if request.Inputs[0] == flaggedLine(0) {
			_, err := r.embedRepo(second)
			if why := fault.From(err); !fault.Is(err, fault.CeilingReached) || time.Until(why.ResumeAt) > 5*time.Second {
				t.Errorf("got %+v", why)
			}
		}
		return nil
	}
	for _, repo := range []string{first.Name, second.Name} {
		r.withVectors(repo, 0, 0)
	}
	wantSame(t, "vectors", r.vectorCounts(), "a@localhost/32=2")
}

func TestEachAccountHasACeilingOfItsOwn(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := newRig(t, m.configured, func(cfg *config.Config) {
		cfg.Embedding.RecallMaxUSDPerDay, cfg.Embedding.WriteMaxUSDPerDay = 5, 5
		cfg.Review.Model, cfg.Review.BaseURL, cfg.Review.MaxOutputTokens = "chat", m.url, 100
		cfg.Review.USDPerMillionInputTokens, cfg.Review.USDPerMillionOutputTokens, cfg.Review.MaxUSDPerDay = 10_000, 30_000, 50
	})
	repo := r.withVectors("acme/shop", 0, 2)
	next := 2
	ask := func(a models.Account) func() error {
		return func() error {
			_, _, err := review.Format.Ask(t.Context(), r.p.models.Chat(repo, a), model.Request{System: scrub.Const("Answer in JSON."), User: scrub.Const("+x")})
			return err
		}
	}
	for _, c := range []struct {
		purpose models.Purpose
		ceiling float64
		setting string
		call    func() error
	}{
		{models.Recall, 5, "embedding.recall_max_usd_per_day", func() error { _, err := r.recallLine(repo.Name, 0); return err }},
		{models.Write, 5, "embedding.write_max_usd_per_day", func() error {
			next++
			job, _ := r.owe(r.storeFindings(repo.Name, "ledger.go", flaggedLine(next)))
			return r.runJob(job)
		}},
		{models.Review, 50, "review.max_usd_per_day", ask(r.p.models.Account(models.Review))},
		{"other", 50, "other.max_usd_per_day", ask(r.p.models.ChatAccount("other", 50, "other.max_usd_per_day"))},
	} {
		before := len(m.Requests(""))
		check(t, c.call())
		sent := m.Requests("")[before]
		wantSame(t, "cents charged to "+string(c.purpose), r.chargedCents(c.purpose), sent.InputTokens+3*sent.OutputTokens)
		r.bySQL(`UPDATE spend SET usd = $2::numeric - 0.01 WHERE purpose = $1`, string(c.purpose), c.ceiling)
		wantPauseUntilTomorrow(t, c.call(), c.setting)
		wantSame(t, "requests", len(m.Requests("")), before+1)
	}
}

func TestEstimateCountsEachTextOnceAndNeedsNoAdmission(t *testing.T) {
	t.Parallel()
	m := newPaidModel(t, "a", 32)
	r := rigOn(t, nil, []func(*config.Config){m.configured, func(cfg *config.Config) {
		cfg.Indexing.Enabled, cfg.Embedding.USDPerMillionTokens = false, 0
	}})
	line := scrub.Clean(flaggedLine(0))
	once, usd := r.p.models.EstimateEmbedding([]scrub.Text{line})
	twice, _ := r.p.models.EstimateEmbedding([]scrub.Text{line, line})
	if once < 5 || once > int64(line.Len()) || twice != once || int64(usd*100+0.5) != once {
		t.Errorf("got %d tokens for $%v, and %d for the text twice", once, usd, twice)
	}
}
