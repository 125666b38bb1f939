package embed

import (
	"context"
	"sync"
	"time"

	"precedent/internal/fault"
)

// Pace decides how many requests may be with one server at once. Every sender
// of a process shares it, so that they all slow down together. The zero value is ready.
//
// It starts at one request. Each quick answer allows one more, which doubles
// the number with each round trip. A failure takes it back to one.
type Pace struct {
	mu    sync.Mutex
	extra int // requests allowed beyond the first
	load
	// freed is closed when a request ends. It is nil while nobody waits.
	freed chan struct{}
	// Requests with numbers up to stale began before the last slowdown, so
	// their answers say nothing of the present pace.
	stale int
	// From cautious up, it takes a whole round of answers to allow one more request.
	cautious, answers int
	// alone is how long the last request took that had the server to itself.
	alone time.Duration
	// limited is the rate limit that ends last. Nothing is sent until it has.
	limited *fault.Error
}

// maxQueueing is how much longer than usual an answer may take. A server that
// works through requests one by one gains nothing from more, and a review's
// query would have to wait behind them.
const maxQueueing = time.Second

// Width is how many requests may be in flight now, up to most.
func (p *Pace) Width(most int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(min(1+p.extra, most), 1)
}

// load counts requests: all that have begun, and those that have yet to end.
type load struct{ started, inFlight int }

// place is where a request stood in a load when it began.
type place struct {
	number int
	joined bool // others were in flight
}

func (l *load) begin() place {
	l.started++
	l.inFlight++
	return place{number: l.started, joined: l.inFlight > 1}
}

// end reports whether any other request was in flight during this one.
func (l *load) end(at place) (shared bool) {
	l.inFlight--
	return at.joined || l.started > at.number
}

// turn is one request's leave to go.
type turn struct {
	sender       *load
	inAll, inOwn place
}

// enter waits for a turn. During a rate limit it returns that limit's error.
// Each sender may have one request at any pace, so that a stuck repo holds up no other.
func (p *Pace) enter(ctx context.Context, sender *load) (turn, error) {
	for {
		p.mu.Lock()
		if p.limited != nil && time.Now().Before(p.limited.ResumeAt) {
			again := *p.limited
			p.mu.Unlock()
			return turn{}, &again
		}
		if p.inFlight <= p.extra || sender.inFlight == 0 {
			t := turn{sender: sender, inAll: p.begin(), inOwn: sender.begin()}
			p.mu.Unlock()
			return t, nil
		}
		if p.freed == nil {
			p.freed = make(chan struct{})
		}
		freed := p.freed
		p.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return turn{}, fault.From(ctx.Err())
		}
	}
}

// outcome is how a request went.
type outcome struct {
	err  error
	took time.Duration
	// timeout and most are the sender's limits on one request's time, and on the requests in flight.
	timeout time.Duration
	most    int
}

// leave ends a turn, and reports whether the request should be made again. That
// is when a ceiling refused it while its siblings held money that they may not need.
func (p *Pace) leave(t turn, o outcome) (again bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared, hadSiblings := p.end(t.inAll), t.sender.end(t.inOwn)
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
	if o.err == nil && !shared {
		p.alone = o.took
	}
	switch why := fault.From(o.err); {
	case why == nil && (o.took > p.alone+maxQueueing || o.took > o.timeout/4):
		p.extra = max(p.extra-1, 0)
	case why == nil:
		if t.inAll.number > p.stale {
			p.widen(o.most)
		}
	case why.Code == fault.CeilingReached:
		p.extra = max(min(p.extra, p.inFlight)-1, 0)
		return hadSiblings
	case why.Code == fault.ProviderRateLimited:
		if p.limited == nil || why.ResumeAt.After(p.limited.ResumeAt) {
			kept := *why
			p.limited = &kept
		}
		if t.inAll.number > p.stale {
			p.cautious = max((1+p.extra)/2, 1)
		}
		p.extra, p.answers, p.stale = 0, 0, p.started
	case !isInvalid(o.err):
		p.extra, p.answers, p.stale = 0, 0, p.started
	}
	return false
}

func (p *Pace) widen(most int) {
	width := 1 + p.extra
	if p.answers++; width < most && (p.cautious == 0 || width < p.cautious || p.answers >= width) {
		p.extra, p.answers = width, 0
	}
}

// paced makes a call in its turn.
func (r *Remote) paced(ctx context.Context, call func() error) error {
	if r.Pace == nil {
		return call()
	}
	for {
		t, err := r.Pace.enter(ctx, &r.sent)
		if err != nil {
			return err
		}
		if again, err := r.inTurn(t, call); !again {
			return err
		}
	}
}

// inTurn ends the turn even if the call panics, or no other would ever come.
func (r *Remote) inTurn(t turn, call func() error) (again bool, err error) {
	start := time.Now()
	defer func() {
		again = r.Pace.leave(t, outcome{err: err, took: time.Since(start), timeout: r.Endpoint.Timeout, most: r.mostInFlight()})
	}()
	return false, call()
}

// maxTextsInFlight bounds the memory that replies take, and what a crash can waste.
const maxTextsInFlight = 4096

func (r *Remote) mostInFlight() int { return min(r.Concurrency, maxTextsInFlight/r.BatchSize) }

// Width is how many requests it is worth starting at once now.
func (r *Remote) Width() int {
	if r.Pace == nil {
		return 1
	}
	return r.Pace.Width(r.mostInFlight())
}
