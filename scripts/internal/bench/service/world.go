package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/scripts/internal/rig"
)

// The sweep is off, so that it cannot make up for a lost delivery.
const config = `
[embedding]
enabled = true
provider = "local"
[review]
model = "reviewer"
base_url = "%s/v1"
[github]
api_url = "%s"
repos = ["acme/shop"]
sweep_every = "0s"
write_interval = "0s"
`

const (
	flagged = "rows, _ := db.Query(query)"
	diff    = "diff --git a/orders.go b/orders.go\n--- a/orders.go\n+++ b/orders.go\n@@ -1,1 +1,3 @@\n func list() {\n+\tquery := orderQuery(%d)\n+\t" + flagged + "\n"

	// senders stays under the shortest queue of connections that a system keeps by default.
	senders = 100
	// patience is how long reviews may stand still before the rest count as lost.
	patience = time.Minute
)

// world is an installation between a fake GitHub and a fake model.
type world struct {
	*rig.Home
	github    *fakegithub.Server
	model     *fakeopenai.Server
	fakes     []*httptest.Server
	processes []*exec.Cmd
	secret    string
	url       string
}

func newWorld(ctx context.Context, binary string, modelTime time.Duration) (w *world, err error) {
	model := &fakeopenai.Server{
		Intercept: func(fakeopenai.Request) *fakeopenai.Fault { return &fakeopenai.Fault{Delay: modelTime} },
		Respond: func(fakeopenai.Request) fakeopenai.Answer {
			return fakeopenai.Review("Lists orders.", fakeopenai.Finding{File: "orders.go", QuotedCode: flagged, Severity: "high", Rationale: "The error is dropped."})
		},
	}
	w = &world{github: fakegithub.New(), model: model, secret: rand.Text()}
	w.fakes = []*httptest.Server{httptest.NewServer(model), httptest.NewServer(w.github)}
	if w.Home, err = rig.New(ctx, binary, fmt.Sprintf(config, w.fakes[0].URL, w.fakes[1].URL)); err != nil {
		return nil, err
	}
	w.Env = append(w.Env, "PRECEDENT_WEBHOOK_SECRET="+w.secret, "PRECEDENT_API_TOKEN="+w.secret, "GITHUB_TOKEN="+rand.Text())
	return w, nil
}

// stop ends the processes.
func (w *world) stop() (err error) {
	for _, process := range w.processes {
		err = errors.Join(err, process.Process.Signal(syscall.SIGTERM), process.Wait())
	}
	w.processes = nil
	return err
}

func (w *world) close() error {
	err := w.stop()
	for _, fake := range w.fakes {
		fake.Close()
	}
	return errors.Join(err, w.Close())
}

// start runs a process until it logs ready, and returns that line's URL.
func (w *world) start(ctx context.Context, ready string, args ...string) (url string, err error) {
	cmd := w.Command(ctx, args...)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	w.processes = append(w.processes, cmd)
	var said []byte
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Bytes()...) {
		var line struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == ready {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return line.URL, nil
		}
	}
	return "", fmt.Errorf("precedent %s ended: %s", args[0], said)
}

func (w *world) serve(ctx context.Context, flags ...string) (err error) {
	w.url, err = w.start(ctx, "listening", append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
	return err
}

// open opens pull requests 1 to n, and sends their webhooks, each on a connection
// of its own. It returns when it began to send, and how long after each was answered.
func (w *world) open(ctx context.Context, n int) (start time.Time, acks []time.Duration, err error) {
	shop, requests := w.github.Repo("acme/shop"), make([]*http.Request, n)
	for i := range requests {
		shop.SetPull(fakegithub.Pull{Number: i + 1, Head: fmt.Sprintf("%040x", i+1), Diff: fmt.Sprintf(diff, i)})
		if requests[i], err = shop.PullEvent("opened", i+1).Request(ctx, w.url+"/webhooks/github", w.secret); err != nil {
			return start, nil, err
		}
		requests[i].Close = true
	}
	var group errgroup.Group
	group.SetLimit(senders)
	start, acks = time.Now(), make([]time.Duration, n)
	for i, request := range requests {
		group.Go(func() error {
			reply, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			acks[i] = time.Since(start)
			if reply.StatusCode != http.StatusAccepted {
				err = fmt.Errorf("a delivery was answered with %s", reply.Status)
			}
			return errors.Join(err, reply.Body.Close())
		})
	}
	return start, acks, group.Wait()
}

// awaitReviews waits until each pull request has been posted to, checks that
// none was twice, and returns the time of the last post.
func (w *world) awaitReviews(ctx context.Context, n int) (end time.Time, err error) {
	shop := w.github.Repo("acme/shop")
	for pr := 1; pr <= n; pr++ {
		for limit := time.Now().Add(patience); len(shop.IssueComments(pr)) == 0; time.Sleep(50 * time.Millisecond) {
			if ctx.Err() != nil || time.Now().After(limit) {
				return end, errors.Join(ctx.Err(), fmt.Errorf("pull request %d got no review", pr))
			}
		}
	}
	for pr := 1; pr <= n; pr++ {
		if comments, summaries := len(shop.Comments(pr)), len(shop.IssueComments(pr)); comments != 1 || summaries != 1 {
			return end, fmt.Errorf("pull request %d has %d comments and %d summaries", pr, comments, summaries)
		}
	}
	posts := w.github.Requests(http.MethodPost, "/comments")
	return posts[len(posts)-1].At, nil
}
