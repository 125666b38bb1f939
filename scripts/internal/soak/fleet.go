package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"precedent/internal/retry"
)

const bulkSuffix = "/bulk"

// fleet is the workers, the server and the commands that are interrupted. Each has keys
// of its own, by which the fakes know it.
type fleet struct {
	soak *soak

	mu  sync.Mutex
	all []*worker
	// server takes the webhooks, and runs no jobs.
	server *worker
}

type worker struct {
	key string
	cmd *exec.Cmd
	// command is set if it ends by itself.
	command bool
	// claimed is set by whoever is about to signal it, so that faults do not cross.
	claimed atomic.Bool
	// doomed is set before a signal that ends it.
	doomed atomic.Bool
	exited chan struct{}

	mu      sync.Mutex
	printed strings.Builder
}

func (w *worker) Write(b []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.printed.Write(b)
}

func (w *worker) output() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.printed.String()
}

func (w *worker) claim() bool { return w.claimed.CompareAndSwap(false, true) }

// signal fails only for a worker that has exited, which launch reports.
func (w *worker) signal(signal syscall.Signal) { _ = w.cmd.Process.Signal(signal) }

func (w *worker) end(signal syscall.Signal) {
	w.doomed.Store(true)
	w.signal(signal)
	<-w.exited
}

// start adds n workers, and waits until they are at work.
func (f *fleet) start(ctx context.Context, n int) error {
	for range n {
		w, err := f.launchUntil(ctx, "worker started", "worker")
		if err != nil {
			return err
		}
		w.claimed.Store(false)
	}
	return nil
}

var listeningPattern = regexp.MustCompile(`"listening","url":"(.+?)"`)

// serve starts the server. It stays claimed, so that no strike takes it for a worker.
func (f *fleet) serve(ctx context.Context) (err error) {
	if f.server, err = f.launchUntil(ctx, `"listening"`, "serve", "--no-workers", "--addr", "127.0.0.1:0"); err != nil {
		return err
	}
	f.soak.hookURL.Store(new(listeningPattern.FindStringSubmatch(f.server.output())[1] + "/webhooks/github"))
	return nil
}

func (f *fleet) launchUntil(ctx context.Context, ready string, args ...string) (*worker, error) {
	f.soak.postgres.RLock()
	defer f.soak.postgres.RUnlock()
	w, err := f.launch(args...)
	for err == nil && !strings.Contains(w.output(), ready) {
		if w.doomed.Load() || retry.Sleep(ctx, 20*time.Millisecond) != nil {
			err = fmt.Errorf("precedent %s did not start:\n%s", args[0], w.output())
		}
	}
	return w, err
}

// launch starts a claimed process. Only a signal of ours may end a worker or a server.
func (f *fleet) launch(args ...string) (*worker, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := &worker{
		key: fmt.Sprintf("key-of-worker-%03d", len(f.all)), cmd: f.soak.home.Command(context.Background(), args...),
		command: args[0] != "worker" && args[0] != "serve", exited: make(chan struct{}),
	}
	w.cmd.Env = append(slices.Clip(w.cmd.Env), "GITHUB_TOKEN="+w.key, "OPENAI_API_KEY="+w.key, bulkKeyEnv+"="+w.key+bulkSuffix)
	w.cmd.Stdout, w.cmd.Stderr = w, w
	w.claim()
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	f.all = append(f.all, w)
	go func() {
		defer close(w.exited)
		if err := w.cmd.Wait(); !w.doomed.Swap(true) && !w.command {
			f.soak.problem("a worker exited by itself: %v\n%s", err, tail(w.output()))
		}
	}()
	return w, nil
}

// log is what all the workers and servers have printed.
func (f *fleet) log() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all strings.Builder
	for _, w := range f.all {
		if !w.command {
			all.WriteString(w.output())
		}
	}
	return all.String()
}

func (f *fleet) living() []*worker {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.all), func(w *worker) bool { return w.doomed.Load() })
}

// claimAny returns a worker that no other fault is busy with, or nil.
func (f *fleet) claimAny(random *rand.Rand) *worker {
	living := f.living()
	random.Shuffle(len(living), func(i, j int) { living[i], living[j] = living[j], living[i] })
	if i := slices.IndexFunc(living, (*worker).claim); i >= 0 {
		return living[i]
	}
	return nil
}

func (f *fleet) caller(header http.Header) *worker {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.all, func(w *worker) bool { return strings.Contains(header.Get("Authorization"), w.key) }); i >= 0 {
		return f.all[i]
	}
	return nil
}

func isBulk(header http.Header) bool {
	return strings.HasSuffix(header.Get("Authorization"), bulkSuffix)
}

// stopAll stops the workers as a service manager would.
func (f *fleet) stopAll() {
	for _, w := range f.living() {
		if w.end(syscall.SIGTERM); !w.cmd.ProcessState.Success() {
			f.soak.problem("a worker that was asked to stop ended with %v", w.cmd.ProcessState)
		}
	}
}

func (f *fleet) killAll() {
	for _, w := range f.living() {
		w.end(syscall.SIGKILL)
	}
}

func tail(log string) string { return log[max(0, len(log)-4000):] }
