package store

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/testkit/pgtest"
)

func reserve(t *testing.T, s *Store, budget Budget, usd float64) Reservation {
	t.Helper()
	r, err := s.Reserve(t.Context(), budget, Cost{InputTokens: 100, OutputTokens: 10, USD: usd}, time.Hour)
	if err != nil {
		t.Error(err)
	}
	return r
}

func TestCeilingHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	budget := Budget{Purpose: "bulk", MaxUSD: 0.3}
	reserve(t, s, budget, 0.1)
	// With the row locked, every worker is inside Reserve before any can charge.
	gate, err := s.pool.Begin(t.Context())
	check(t, err)
	_, err = gate.Exec(t.Context(), `SELECT FROM spend FOR UPDATE`)
	check(t, err)
	const workers = 6
	var (
		granted atomic.Int64
		running sync.WaitGroup
	)
	for range workers {
		running.Go(func() {
			if reserve(t, s, budget, 0.1).Granted {
				granted.Add(1)
			}
		})
	}
	const blocked = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
	for !t.Failed() && pgtest.Value[int](t, s.pool, blocked) < workers {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, gate.Rollback(t.Context()))
	running.Wait()
	if granted.Load() != 2 {
		t.Errorf("granted %d calls at $0.10 with $0.20 left", granted.Load())
	}
}

func TestPurposesAndSharesAreApart(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	bulk := func(repo int64) Budget { return Budget{Purpose: "bulk", RepoID: repo, MaxUSD: 3, MaxUSDOfRepo: 2} }
	if !reserve(t, s, bulk(1), 2).Granted {
		t.Fatal("refused a call that just fits")
	}
	if r := reserve(t, s, bulk(1), 1); r.Granted || !r.RepoShare {
		t.Errorf("past the repo's share: got %+v", r)
	}
	if r := reserve(t, s, bulk(2), 1.5); r.Granted || r.RepoShare {
		t.Errorf("past the ceiling: got %+v", r)
	}
	if !reserve(t, s, bulk(2), 1).Granted || !reserve(t, s, Budget{Purpose: "recall", RepoID: 1, MaxUSD: 3}, 3).Granted ||
		!reserve(t, s, Budget{Purpose: "review", RepoID: 1}, 1e6).Granted {
		t.Error("one account used up another's room")
	}
}

func TestSettlingReturnsWhatWasNotUsed(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	budget := Budget{Purpose: "bulk", RepoID: 1, MaxUSD: 1}
	first := reserve(t, s, budget, 0.9)
	if r := reserve(t, s, budget, 0.7); r.Granted || !r.Crowded {
		t.Errorf("beside a call in flight: got %+v", r)
	}
	check(t, s.Settle(t.Context(), first, Cost{InputTokens: 30, OutputTokens: 1, USD: 0.3}))
	if !reserve(t, s, budget, 0.7).Granted {
		t.Error("the room was not returned")
	}
	// The second call's worker dies, and its time runs out.
	execSQL(t, s, `UPDATE spend SET held_until = now()`)
	if r := reserve(t, s, budget, 0.01); r.Granted || r.Crowded {
		t.Errorf("after a call that was never settled: got %+v", r)
	}
	spent, err := s.SpendByDay(t.Context(), 1)
	check(t, err)
	if diff := cmp.Diff([]Spend{{Day: spent[0].Day, Purpose: "bulk", Calls: 2, Cost: Cost{130, 11, 1}, Uncertain: Uncertain{110, 0.7}}}, spent); diff != "" {
		t.Error(diff)
	}
}

func TestDayIsUTCInAnySessionZone(t *testing.T) {
	t.Parallel()
	dsn := pgtest.DSN(t)
	// At any moment, one of these has another date than UTC.
	for _, zone := range []string{"<+14>-14", "<-12>+12"} {
		s, err := Open(t.Context(), pgtest.With(dsn, "timezone", zone))
		check(t, err)
		defer s.Close()
		before := time.Now().UTC()
		r := reserve(t, s, Budget{Purpose: "bulk"}, 1)
		midnight := r.day.AddDate(0, 0, 1)
		if reservedAt := midnight.Add(-r.DayLeft); reservedAt.Sub(before).Abs() > 10*time.Minute || r.DayLeft <= 0 || r.DayLeft > 24*time.Hour {
			t.Errorf("in %s at %s: the day is %s, with %s left", zone, before, r.day, r.DayLeft)
		}
	}
}

func TestCallOverMidnightIsSettledOnItsOwnDay(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	budget := Budget{Purpose: "bulk", MaxUSD: 1}
	late := reserve(t, s, budget, 1)
	execSQL(t, s, `UPDATE spend SET day = day - 1`)
	late.day = late.day.AddDate(0, 0, -1)
	if !reserve(t, s, budget, 1).Granted {
		t.Error("yesterday's spending counts today")
	}
	check(t, s.Settle(t.Context(), late, Cost{USD: 0.25}))
	spent, err := s.SpendByDay(t.Context(), 2)
	check(t, err)
	if len(spent) != 2 || spent[0].USD != 0.25 || spent[1].USD != 1 {
		t.Errorf("got %+v", spent)
	}
}

func TestACallThatIsSettledAtItsBoundStaysUncertain(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	budget := Budget{Purpose: "review", RepoID: 1}
	lost, refused := reserve(t, s, budget, 0.5), reserve(t, s, budget, 0.25)
	check(t, s.Settle(t.Context(), lost, lost.bound))
	check(t, s.Settle(t.Context(), refused, Cost{}))
	spent, err := s.SpendByDay(t.Context(), 1)
	check(t, err)
	if tokens, usd := spent[0].Reported(spent[0].Uncertain); tokens != 0 || usd != 0 || spent[0].Uncertain.USD != 0.5 {
		t.Errorf("got %+v", spent)
	}
}
