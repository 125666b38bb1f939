package embed

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
)

const (
	most  = 8
	quick = time.Millisecond
)

// round starts all the requests that may go at once, ends them as told, and counts them.
func round(p *Pace, end func(nth int) (time.Duration, error)) int {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	var (
		sender load
		turns  []turn
	)
	for t, err := p.enter(impatient, &sender); err == nil; t, err = p.enter(impatient, &sender) {
		turns = append(turns, t)
	}
	for i, t := range turns {
		took, err := end(i)
		p.leave(t, outcome{err: err, took: took, timeout: time.Minute, most: most})
	}
	return len(turns)
}

func wantRounds(t *testing.T, p *Pace, end func(int) (time.Duration, error), want ...int) {
	t.Helper()
	var got []int
	for range want {
		got = append(got, round(p, end))
	}
	if !slices.Equal(got, want) {
		t.Errorf("rounds of %v requests, want %v", got, want)
	}
}

func answered(int) (time.Duration, error) { return quick, nil }

func firstFails(err error) func(int) (time.Duration, error) {
	return func(nth int) (time.Duration, error) {
		if nth == 0 {
			return quick, err
		}
		return quick, nil
	}
}

func TestOneRateLimitStopsEverySenderAndTheRestartIsGradual(t *testing.T) {
	t.Parallel()
	p, until := new(Pace), time.Now().Add(time.Hour)
	wantRounds(t, p, answered, 1, 2, 4, most, most)
	wantRounds(t, p, firstFails(fault.New(fault.ProviderRateLimited, "limited").Until(until)), most, 0)
	if _, err := p.enter(t.Context(), new(load)); !fault.Is(err, fault.ProviderRateLimited) || !fault.From(err).ResumeAt.Equal(until) {
		t.Errorf("another sender got %v", err)
	}
	p.limited.ResumeAt = time.Time{}
	wantRounds(t, p, answered, 1, 2, 4, 5, 6, 7, most, most)
}

func TestAnOutageIsMetWithOneRequest(t *testing.T) {
	t.Parallel()
	p := new(Pace)
	wantRounds(t, p, answered, 1, 2, 4)
	wantRounds(t, p, firstFails(errors.New("down")), most, 1, 1)
}

func TestASlowServerIsNotCrowded(t *testing.T) {
	t.Parallel()
	// Requests queue at the first, and each is a large part of the timeout at the second.
	wantRounds(t, new(Pace), func(nth int) (time.Duration, error) { return time.Duration(nth+1) * 3 * time.Second, nil }, 1, 2, 2, 2)
	wantRounds(t, new(Pace), func(int) (time.Duration, error) { return 20 * time.Second, nil }, 1, 1, 1)
}

func TestManyBatchesGoAtOnceAndAFailureCostsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	texts := numbered(8)
	var arrived sync.WaitGroup
	arrived.Add(4)
	r := remoteOn(t, &fakeopenai.Server{Intercept: func(request fakeopenai.Request) *fakeopenai.Fault {
		arrived.Done()
		arrived.Wait()
		if request.Inputs[0] == texts[2].String() {
			return &fakeopenai.Fault{Status: 503}
		}
		return nil
	}})
	r.BatchSize, r.Concurrency, r.Pace = 2, 4, &Pace{extra: 3}
	vectors, err := r.Embed(t.Context(), texts)
	if !fault.Is(err, fault.ProviderUnavailable) {
		t.Errorf("got %v", err)
	}
	for i, vector := range vectors {
		if (vector == nil) != (i/2 == 1) {
			t.Errorf("text %d has the vector %v", i, vector)
		}
	}
}

func TestLargeBatchesAreFewerAtOnce(t *testing.T) {
	t.Parallel()
	if width := (&Remote{BatchSize: 2048, Concurrency: 16, Pace: &Pace{extra: 15}}).Width(); width != 2 {
		t.Errorf("%d at once", width)
	}
}

func TestWideVectorsAreReadFromBlobs(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	r := remoteOn(t, ai)
	ai.Dim, r.In.Dim = 1536, 1536
	embedAll(t, r, numbered(5))
	if _, err := r.decode([]byte(`{"data": [{"embedding": "#0"}]}`), 1); !fault.Is(err, fault.ProviderMalformed) {
		t.Errorf("a blob that is not there gave %v", err)
	}
}
