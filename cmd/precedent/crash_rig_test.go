package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
)

// crashRig is a home with a paid embedder, a model and a forge, any of whose
// calls a test can hold while it does something to the caller.
type crashRig struct {
	*home
	db     *pgxpool.Pool
	ai     *fakeopenai.Server
	github *fakegithub.Server
	shop   *fakegithub.Repo

	mu    sync.Mutex
	holds []*heldCall
	down  atomic.Pointer[outage]
}

// outage answers every such call with a status.
type outage struct {
	what   string
	status int
}

const (
	// In the paid model's batches of four, a history takes three calls.
	crashNotes = 12

	historyCall = "GET /repos/acme/shop/pulls/comments"
	markersCall = "GET /repos/acme/shop/pulls/1/comments"
	postCall    = "POST /repos/acme/shop/pulls/1/reviews"
	embedCall   = "POST " + fakeopenai.Embeddings
	chatCall    = "POST " + fakeopenai.Chat
)

func newCrashRig(t *testing.T, ceiling string) *crashRig {
	t.Helper()
	r := &crashRig{home: newHome(t, ""), ai: &fakeopenai.Server{}, github: fakegithub.New()}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.switchToPaidModel(r.ai, ceiling) // for its catalog
	r.write("config.toml", fmt.Sprintf(`
		embedding = {enabled = true, model = "paid", dim = 64, batch_size = 4, concurrency = 1, base_url = "%[1]s/v1"}
		indexing = {enabled = true, admission = "budget"}
		review = {model = "reviewer", base_url = "%[1]s/v1"}
		github = {api_url = "%[1]s", write_interval = "0s"}`, server.URL))
	r.env = append(r.env, "GITHUB_TOKEN=token-of-the-test")
	r.db, r.shop = r.pool(), r.github.Repo("acme/shop")
	r.shop.SetPull(fakegithub.Pull{Number: 1, Diff: leakyDiff("gateway.go")})
	for n := range crashNotes {
		addNote(r.shop, n)
	}
	return r
}

func addNote(repo *fakegithub.Repo, n int) {
	repo.AddComment(fakegithub.Comment{PR: 100, Path: "ledger.go", Line: 1, DiffHunk: "@@ -0,0 +1 @@\n+" + ledgerLine(n), Body: "This rounds twice."})
}

// heldCall is a request whose answer is not sent until release.
type heldCall struct {
	t    *testing.T
	what string
	skip int
	// early holds it before the fake has seen it.
	early           bool
	arrived, hungUp chan struct{}
	released        context.Context
	release         func()
}

// hold catches a call after letting skip like it through. The fake does its work at once.
func (r *crashRig) hold(what string, skip int) *heldCall {
	return r.addHold(&heldCall{what: what, skip: skip})
}

// holdEarly catches the next such call before the fake has seen it.
func (r *crashRig) holdEarly(what string) *heldCall {
	return r.addHold(&heldCall{what: what, early: true})
}

func (r *crashRig) addHold(c *heldCall) *heldCall {
	c.t, c.arrived, c.hungUp = r.t, make(chan struct{}), make(chan struct{})
	c.released, c.release = context.WithCancel(r.t.Context())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds = append(r.holds, c)
	return c
}

func (c *heldCall) await() {
	c.t.Helper()
	eventually(c.t, c.what, closed(c.arrived))
}

func closed(signal chan struct{}) func() bool {
	return func() bool {
		select {
		case <-signal:
			return true
		default:
			return false
		}
	}
}

func (r *crashRig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // the server notices a hang-up only after this
	req.Body = io.NopCloser(bytes.NewReader(body))
	fake := http.Handler(r.github)
	if strings.HasPrefix(req.URL.Path, "/v1/") {
		fake = r.ai
	}
	what := req.Method + " " + req.URL.Path
	if down := r.down.Load(); down != nil && down.what == what {
		w.WriteHeader(down.status)
		return
	}
	c := r.holdFor(what)
	if c == nil {
		fake.ServeHTTP(w, req)
		return
	}
	answer := httptest.NewRecorder()
	if !c.early {
		fake.ServeHTTP(answer, req)
	}
	close(c.arrived)
	select {
	case <-c.released.Done():
	case <-req.Context().Done():
		close(c.hungUp)
	}
	if c.early {
		fake.ServeHTTP(answer, req)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (r *crashRig) holdFor(what string) *heldCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.holds {
		if c.what == what && c.skip >= 0 {
			if c.skip--; c.skip < 0 {
				return c
			}
			return nil
		}
	}
	return nil
}

func (h *home) worker() *process {
	h.t.Helper()
	return h.start("worker started", "worker")
}

func (h *home) signal(p *process, signals ...syscall.Signal) {
	h.t.Helper()
	for _, signal := range signals {
		check(h.t, p.Process.Signal(signal))
	}
}

// pause returns once every thread of the process has stopped.
func (h *home) pause(p *process) {
	h.t.Helper()
	h.signal(p, syscall.SIGSTOP)
	_, err := syscall.Wait4(p.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(h.t, err)
}

// stop waits for the jobs that the worker has in hand.
func (h *home) stop(p *process) {
	h.t.Helper()
	h.signal(p, syscall.SIGTERM)
	check(h.t, p.Wait())
}

// expire stands in for the time in which a silent worker's heartbeat and leases run out.
func (r *crashRig) expire(p *process) {
	r.t.Helper()
	_, err := r.db.Exec(r.t.Context(), `
		WITH silent AS (UPDATE workers SET seen_at = now() - interval '1 hour' WHERE id LIKE '%:' || $1::integer || ':%')
		UPDATE leases SET expires_at = now() WHERE holder LIKE '%:' || $1::integer`, p.Process.Pid)
	check(r.t, err)
}

func (r *crashRig) kill(p *process) {
	r.t.Helper()
	r.signal(p, syscall.SIGKILL)
	_ = p.Wait() // it reports the signal
	r.expire(p)
}

func (r *crashRig) value(sql string) string {
	r.t.Helper()
	return pgtest.Value[string](r.t, r.db, `SELECT coalesce((`+sql+`)::text, '')`)
}

func (r *crashRig) want(sql, want string) {
	r.t.Helper()
	if got := r.value(sql); got != want {
		r.t.Errorf("%s\ngave %s, want %s", sql, got, want)
	}
}

func (r *crashRig) awaitValue(sql, want string) {
	r.t.Helper()
	eventually(r.t, sql+" to give "+want, func() bool { return r.value(sql) == want })
}

func (r *crashRig) awaitIdle() {
	r.t.Helper()
	r.awaitValue(`SELECT count(*) FROM river_job WHERE finalized_at IS NULL`, "0")
}

// wantHistory wants n findings, each stored once and with a vector, and counted once by the tasks.
func (r *crashRig) wantHistory(n int) {
	r.t.Helper()
	r.want(`
		SELECT ROW((SELECT count(*) FROM occurrences), (SELECT count(*) FROM finding_embeddings),
			sum((progress->>'imported')::int), sum((progress->>'embedded')::int), bool_and(status = 'done'))
		FROM tasks WHERE kind = 'backfill'`,
		fmt.Sprintf("(%[1]d,%[1]d,%[1]d,%[1]d,t)", n))
}

// wantPostedOnce wants one comment and one summary on the forge, and that comment in memory.
func (r *crashRig) wantPostedOnce() {
	r.t.Helper()
	comments, summaries := r.shop.Comments(1), r.shop.IssueComments(1)
	if len(comments) != 1 || len(summaries) != 1 {
		r.t.Fatalf("%d comments and %d summaries", len(comments), len(summaries))
	}
	r.want(`SELECT string_agg(source_id, ' ') FROM occurrences JOIN finding_embeddings USING (finding_id)`, fmt.Sprint(comments[0].ID))
	r.want(`SELECT status FROM reviews`, "done")
}

// billed is what the provider would charge for all its calls, in tokens.
func (r *crashRig) billed() (tokens int) {
	for _, request := range r.ai.Requests("") {
		tokens += request.InputTokens
	}
	return tokens
}
