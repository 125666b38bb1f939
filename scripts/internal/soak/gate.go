package main

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/retry"
	"precedent/internal/testkit/fakeopenai"
)

// gate stands before both fakes. It records who called and when, spoils some
// calls, and can hold one while something is done to its caller.
type gate struct {
	soak *soak

	mu     sync.Mutex
	random *rand.Rand
	stormy bool
	// down is set while neither fake can be reached.
	down  bool
	calls []*call
	traps []*trap
}

// errand is what a call is for.
type errand int

const (
	other errand = iota
	asksModel
	readsMarkers
	postsReview
	postsSummary
	readsHistory
	embedsHistory
)

// call is one request of a worker's.
type call struct {
	worker *worker
	errand errand
	repo   *repo // nil if it names none
	pr     int
	// The worker was surely waiting from start to end, which is before the answer is sent.
	start, end time.Time
	// hungUp ends if the worker stops waiting.
	hungUp context.Context
}

func (c *call) backfills() bool { return c.errand == readsHistory || c.errand == embedsHistory }

type trap struct {
	wanted   func(*call) bool
	caught   chan *call
	released context.Context
}

// catch waits for a wanted call, and holds it until release or the end of ctx.
// It returns nil if none comes in time. wanted runs under the gate's lock.
func (g *gate) catch(ctx context.Context, within time.Duration, wanted func(*call) bool) (c *call, release func()) {
	t := &trap{wanted: wanted, caught: make(chan *call, 1)}
	t.released, release = context.WithCancel(ctx)
	g.mu.Lock()
	g.traps = append(g.traps, t)
	g.mu.Unlock()
	select {
	case c = <-t.caught:
	case <-ctx.Done():
	case <-time.After(within):
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.traps = slices.DeleteFunc(g.traps, func(other *trap) bool { return other == t })
	if len(t.caught) > 0 {
		c = <-t.caught
	}
	return c, release
}

func (g *gate) setStormy(stormy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stormy = stormy
}

func (g *gate) setDown(down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.down = down
}

// record returns the calls that have ended, in the order in which they began.
func (g *gate) record() (calls []call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.calls {
		if !c.end.IsZero() {
			calls = append(calls, *c)
		}
	}
	return calls
}

// mishap is what happens to a call.
type mishap struct {
	name  string
	delay time.Duration
	// worked says that the fake does the work, though status or drop hides it.
	worked, drop bool
	status       int
}

var mishaps = []mishap{
	{name: "answered 500", status: http.StatusInternalServerError},
	{name: "answered 429", status: http.StatusTooManyRequests},
	{name: "done, then answered 502", worked: true, status: http.StatusBadGateway},
	{name: "dropped", drop: true},
	{name: "done, then dropped", worked: true, drop: true},
	{name: "stalled", delay: 3 * time.Second},
}

var blackouts = []mishap{
	{name: "answered 503 in the blackout", status: http.StatusServiceUnavailable},
	{name: "dropped in the blackout", drop: true},
}

// choose spoils few reads, as a job makes many, and many writes.
func (g *gate) choose(c *call) (m mishap) {
	odds, usual := 0.02, time.Duration(0)
	switch c.errand {
	case asksModel, embedsHistory:
		odds, usual = 0.08, between(g.random, 50*time.Millisecond, 400*time.Millisecond)
	case postsReview, postsSummary:
		odds = 0.25
	}
	switch {
	case !g.stormy:
		return mishap{}
	case g.random.Float64() >= odds:
		return mishap{delay: usual}
	}
	if m = mishaps[g.random.IntN(len(mishaps))]; m.delay > 0 && c.errand == asksModel {
		m.delay = limit // until the worker gives up
	}
	return m
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	fake, side, about := http.Handler(g.soak.world.forge), "forge", r.URL.Path
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		fake, side, about = g.soak.world.provider, "provider", string(body)
	}
	c := &call{worker: g.soak.fleet.caller(r.Header), errand: errandOf(r), hungUp: r.Context()}
	c.repo, c.pr = g.soak.world.subject(about)

	m, t := g.admit(c)
	if t != nil {
		<-t.released.Done()
	}
	_ = retry.Sleep(r.Context(), m.delay)
	g.mu.Lock()
	c.end = time.Now()
	g.mu.Unlock()

	if m.name != "" {
		g.soak.count(side + " calls " + m.name)
	}
	if m.worked {
		fake.ServeHTTP(httptest.NewRecorder(), r)
	}
	switch {
	case m.drop:
		panic(http.ErrAbortHandler)
	case m.status != 0:
		w.Header().Set("Retry-After", "1")
		http.Error(w, http.StatusText(m.status), m.status)
	default:
		fake.ServeHTTP(w, r)
	}
}

// admit records a call, and gives it to a trap or else to chance.
func (g *gate) admit(c *call) (mishap, *trap) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.start = time.Now()
	g.calls = append(g.calls, c)
	if g.down {
		return blackouts[g.random.IntN(len(blackouts))], nil
	}
	for i, t := range g.traps {
		if c.worker != nil && c.repo != nil && t.wanted(c) {
			g.traps = slices.Delete(g.traps, i, i+1)
			t.caught <- c
			return mishap{}, t
		}
	}
	return g.choose(c), nil
}

func errandOf(r *http.Request) errand {
	path, posts := r.URL.Path, r.Method == http.MethodPost
	switch {
	case path == fakeopenai.Chat:
		return asksModel
	case isBulk(r.Header):
		return embedsHistory
	case strings.HasSuffix(path, "/pulls/comments"):
		return readsHistory
	case posts && strings.HasSuffix(path, "/reviews"):
		return postsReview
	case posts && strings.HasSuffix(path, "/comments"):
		return postsSummary
	case strings.Contains(path, "/pulls/") && strings.HasSuffix(path, "/comments"):
		return readsMarkers
	}
	return other
}
