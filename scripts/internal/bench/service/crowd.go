package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"precedent/internal/retry"
	"precedent/internal/testkit/fakeopenai"
	"precedent/scripts/internal/rig"
)

const (
	crowdHistory = 10_000
	crowdHunks   = 10
	memoryLimit  = 400 << 20
)

// crowd sends n recalls at once to a server that is in the middle of a review.
func crowd(ctx context.Context, binary string, n int) (err error) {
	w, err := newWorld(ctx, binary, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := w.importHistory(ctx); err != nil {
		return err
	}
	// The model answers only once the crowd has gone.
	asked, noteAsked := context.WithTimeout(ctx, patience)
	defer noteAsked()
	crowded, disperse := context.WithCancel(ctx)
	defer disperse()
	w.model.Intercept = func(fakeopenai.Request) *fakeopenai.Fault {
		noteAsked()
		<-crowded.Done()
		return nil
	}
	if err := w.serve(ctx); err != nil {
		return err
	}
	server := w.processes[0]
	peak := rig.WatchPeak(server.Process.Pid)
	if _, _, err := w.open(ctx, 1); err != nil {
		return err
	}
	<-asked.Done()

	var probes readiness
	var prober sync.WaitGroup
	prober.Go(func() { probes = w.probe(crowded) })
	start := time.Now()
	statuses, err := w.recallAtOnce(ctx, n)
	took := time.Since(start)
	disperse()
	prober.Wait()
	if err != nil {
		return err
	}
	if err := errors.Join(w.wantUndisturbed(ctx), w.stop()); err != nil {
		return err
	}
	peakBytes := peak(server.ProcessState)
	fmt.Printf("%d recalls at once: %d answered and %d sent away with 429, in %.1f s; the server's peak was %d MB\n",
		n, statuses[http.StatusOK], statuses[http.StatusTooManyRequests], took.Seconds(), peakBytes>>20)
	fmt.Printf("/readyz failed %d of %d probes, and took at most %.2f s; the running review needed one attempt\n",
		probes.failed, probes.sent, probes.slowest.Seconds())
	switch {
	case statuses[http.StatusOK] == 0 || statuses[http.StatusOK]+statuses[http.StatusTooManyRequests] < n:
		return fmt.Errorf("the recalls were answered with %v", statuses)
	case peakBytes > memoryLimit:
		return fmt.Errorf("that is over %d MB", memoryLimit>>20)
	case probes.failed > 0:
		return errors.New("/readyz went down")
	}
	return nil
}

// code makes up the nth piece of code.
func code(n, lines int) []string {
	words := strings.Fields("order basket price stock refund ledger invoice parcel coupon tax rate batch cursor token lease shard")
	random := rand.New(rand.NewPCG(1, uint64(n)))
	name := func() string {
		return fmt.Sprint(words[random.IntN(len(words))], "_", words[random.IntN(len(words))], random.IntN(50))
	}
	piece := make([]string, lines)
	for i := range piece {
		piece[i] = fmt.Sprintf("\t%s := %s(%s, %s)", name(), name(), name(), name())
	}
	return piece
}

func (w *world) importHistory(ctx context.Context) error {
	var history bytes.Buffer
	for n := range crowdHistory {
		fmt.Fprintf(&history, `{"id":"%d","file":"f%d.go","quoted_code":%q,"rationale":"This rounds twice, and so loses a cent."}`+"\n",
			n, n%100, strings.Join(code(n, 3), "\n"))
	}
	if err := os.WriteFile(w.Path("history.jsonl"), history.Bytes(), 0o600); err != nil {
		return err
	}
	_, err := w.Run(ctx, "backfill", "--repo", "acme/shop", "--from", "history.jsonl")
	return err
}

// recallAtOnce counts the answers by status. Each hunk of 20 lines begins with a finding's code.
func (w *world) recallAtOnce(ctx context.Context, n int) (statuses map[int]int, err error) {
	var group errgroup.Group
	answers := make([]int, n)
	for i := range n {
		var diff strings.Builder
		for hunk := range crowdHunks {
			fmt.Fprintf(&diff, "--- /dev/null\n+++ b/f%d.go\n@@ -0,0 +1,20 @@\n+%s\n", hunk, strings.Join(code(i*crowdHunks+hunk, 20), "\n+"))
		}
		group.Go(func() error {
			body, err := json.Marshal(map[string]string{"repo": "acme/shop", "diff": diff.String()})
			if err == nil {
				answers[i], err = w.call(ctx, http.MethodPost, "/v1/recall", body)
			}
			return err
		})
	}
	err = group.Wait()
	statuses = map[int]int{}
	for _, status := range answers {
		statuses[status]++
	}
	return statuses, err
}

func (w *world) call(ctx context.Context, method, path string, body []byte) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, w.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+w.secret)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

type readiness struct {
	sent, failed int
	slowest      time.Duration
}

// probe asks /readyz ten times a second, until ctx ends.
func (w *world) probe(ctx context.Context) (r readiness) {
	for retry.Sleep(ctx, 100*time.Millisecond) == nil {
		start := time.Now()
		status, _ := w.call(context.WithoutCancel(ctx), http.MethodGet, "/readyz", nil) // an error has status 0
		r.sent, r.slowest = r.sent+1, max(r.slowest, time.Since(start))
		if status != http.StatusOK {
			r.failed++
		}
	}
	return r
}

// wantUndisturbed wants the review to be posted after one call to the model, and no job to have lost an attempt.
func (w *world) wantUndisturbed(ctx context.Context) error {
	if _, err := w.awaitReviews(ctx, 1); err != nil {
		return err
	}
	db, err := pgx.Connect(ctx, w.DSN)
	if err != nil {
		return err
	}
	var lost int
	err = db.QueryRow(ctx, `SELECT count(*) FROM river_job WHERE attempt > 1 OR errors IS NOT NULL`).Scan(&lost)
	if calls := len(w.model.Requests(fakeopenai.Chat)); calls != 1 || lost > 0 {
		err = errors.Join(err, fmt.Errorf("the running review asked the model %d times, and %d jobs lost an attempt", calls, lost))
	}
	return errors.Join(err, db.Close(ctx))
}
