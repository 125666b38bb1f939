// Package together runs functions at the same time without letting one's panic end the process.
package together

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Group is a sync.WaitGroup that raises the first panic of its functions again in
// Wait. There a job's or a request's own recovery catches it.
type Group struct {
	running sync.WaitGroup
	first   atomic.Pointer[Panic]
}

// Panic is what Wait panics with. It leaves out the value, which may quote source.
type Panic struct{ Type, Stack string }

func (p *Panic) Error() string { return "a goroutine panicked with a " + p.Type + "\n" + p.Stack }

// Go calls fn in a new goroutine.
func (g *Group) Go(fn func()) {
	g.running.Go(func() {
		defer func() {
			if value := recover(); value != nil {
				g.first.CompareAndSwap(nil, Caught(value))
			}
		}()
		fn()
	})
}

// Wait returns once every function has.
func (g *Group) Wait() {
	g.running.Wait()
	if p := g.first.Load(); p != nil {
		panic(p)
	}
}

// Caught describes what recover returned. Call it in the deferred function.
func Caught(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	return &Panic{Type: fmt.Sprintf("%T", value), Stack: string(debug.Stack())}
}

// Each calls fn with each number below n, on every processor, and returns when all calls have.
func Each(n int, fn func(i int)) {
	var (
		taken   atomic.Int64
		workers Group
	)
	for range min(runtime.GOMAXPROCS(0), n) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(n); i = taken.Add(1) - 1 {
				fn(int(i))
			}
		})
	}
	workers.Wait()
}
