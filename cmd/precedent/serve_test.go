package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline"
	"precedent/store"
)

const formType = "application/x-www-form-urlencoded"

var guardedRoutes = []string{
	"GET /", "GET /findings", "GET /reviews/1", "POST /reviews", "POST /findings/1/forget", "GET /nowhere", "GET /metrics",
	"GET /v1/status", "POST /v1/purge", "GET /v1/openapi.yaml", "GET /v1/nowhere", "GET /river/", "GET /river/api/jobs", "POST /healthz",
}

func (s *service) wantClosed(headers ...string) {
	s.t.Helper()
	for _, route := range guardedRoutes {
		if r := s.ask(route, "", headers...); r.status != http.StatusUnauthorized || r.code() != fault.Unauthorized {
			s.t.Errorf("%s with %q: %d %s", route, headers, r.status, r.body)
		}
	}
}

func TestServeWithNoSecretsOpensOnlyItsHealth(t *testing.T) {
	t.Parallel()
	s := newHome(t, "").serve("--no-workers")
	s.wantClosed()
	s.wantClosed("Authorization", "Bearer ")
	if r := s.ask("POST /login", "token=", "Content-Type", formType); r.status != http.StatusUnauthorized || r.header.Get("Set-Cookie") != "" {
		t.Errorf("an empty token: %d %v", r.status, r.header)
	}
	shop, _ := followedRepo(t)
	if r := s.deliver(shop.PushEvent("main", "a")); r.status != http.StatusNotFound {
		t.Errorf("a webhook signed with an empty secret: %d", r.status)
	}
	wantWords(t, s.ask("GET /", "", "Accept", "text/html").body, "admits nobody")
	wantWords(t, s.ask("GET /healthz", "").body+s.ask("GET /readyz", "").body, `"ok":true,"api_version":"precedent.cli/v1","kind":"health"`, `"ok":true,"api_version":"precedent.cli/v1","kind":"ready"`)

	s.fails(exitUsage, fault.Usage, "serve", "--addr", strings.TrimPrefix(s.url, "http://"))
	s.fails(exitUsage, fault.Usage, "serve", "--addr", "")
	s.fails(exitUsage, fault.Usage, "serve", "--addr", "127.0.0.1:0", "--queue", "nowhere")
	wantWords(t, s.ok("serve", "--help"), `(default: "127.0.0.1:8080")`)
}

func TestServeAdmitsTheTokenAndItsSessionsOnly(t *testing.T) {
	t.Parallel()
	s := newService(t, "", "--no-workers")
	s.wantClosed()
	s.wantClosed("Authorization", "Bearer "+s.token[1:])
	s.wantClosed("Authorization", "Bearer "+s.secret)
	s.wantClosed("Cookie", "precedent_session="+s.token)
	for _, route := range []string{"GET /", "GET /metrics", "GET /v1/status", "GET /river/", "GET /river/api/jobs"} {
		r := s.authorized(route, "")
		if policy := r.header.Get("Content-Security-Policy"); r.status != http.StatusOK || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: %d with the policy %q", route, r.status, policy)
		}
	}
	for route, want := range map[string]int{
		"POST /river/api/jobs/cancel": http.StatusForbidden, "POST /river/api/jobs/delete": http.StatusForbidden,
		"POST /river/api/jobs/retry": http.StatusNotFound,
	} {
		if r := s.authorized(route, `{"ids":["1"]}`); r.status != want {
			t.Errorf("%s: got %d, want %d", route, r.status, want)
		}
	}

	form := url.Values{"token": {s.token}, "next": {"/findings?query=a"}}.Encode()
	login := s.ask("POST /login", form, "Content-Type", formType, "X-Forwarded-Proto", "https")
	cookie, err := http.ParseSetCookie(login.header.Get("Set-Cookie"))
	check(t, err)
	if strings.Contains(cookie.Raw, s.token) || !cookie.HttpOnly || !cookie.Secure || login.header.Get("Location") != "/findings?query=a" {
		t.Errorf("the login answered %v", login.header)
	}
	session := cookie.Name + "=" + cookie.Value
	if r := s.serve("--no-workers").ask("GET /findings", "", "Cookie", session); r.status != http.StatusOK {
		t.Errorf("a second server answers the session with %d", r.status)
	}
	for _, headers := range [][]string{{"Origin", "http://elsewhere.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
		for _, route := range []string{"POST /v1/purge", "POST /login", "POST /river/api/jobs/retry"} {
			if r := s.ask(route, form, append(headers, "Cookie", session)...); r.code() != fault.Forbidden {
				t.Errorf("%s with %q: %d", route, headers, r.status)
			}
		}
	}
	if r := s.ask("GET /v1/findings", "", "Cookie", session, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script"); r.code() != fault.Forbidden {
		t.Errorf("a read from another site: %d", r.status)
	}

	if r := s.ask("POST /login", "token="+strings.Repeat("a", 100<<10), "Content-Type", formType); r.code() != fault.InputTooLarge {
		t.Errorf("a long login: %d", r.status)
	}
	if r := s.ask("GET /healthz", "", "X-Padding", strings.Repeat("a", 100<<10)); r.status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a long header: %d", r.status)
	}
	if strings.Contains(s.process.output(), s.token) {
		t.Error("the log holds the token")
	}
}

func TestServeSaysWhenTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	shop, github := followedRepo(t)
	s := newService(t, github, "--no-workers")
	config, err := pgx.ParseConfig(s.dsn)
	check(t, err)
	admin := pgtest.With(s.dsn, "dbname", "postgres")
	pgtest.Exec(t, admin, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS false`)
	pgtest.Exec(t, admin, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = $1`, config.Database)

	push := shop.PushEvent("main", "a")
	for name, r := range map[string]httpReply{
		"readyz": s.ask("GET /readyz", ""), "webhook": s.deliver(push), "api": s.authorized("GET /v1/status", ""), "page": s.authorized("GET /", ""),
	} {
		if r.status != http.StatusServiceUnavailable {
			t.Errorf("%s: %d %s", name, r.status, r.body)
		}
	}
	if metrics := s.authorized("GET /metrics", "").body; !strings.Contains(metrics, "precedent_database_up 0") || strings.Contains(metrics, "precedent_queue_jobs") {
		t.Errorf("metrics:\n%s", metrics)
	}
	if r := s.ask("GET /healthz", ""); r.status != http.StatusOK {
		t.Errorf("healthz: %d", r.status)
	}

	pgtest.Exec(t, admin, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS true`)
	eventually(t, "the redelivery", func() bool { return s.deliver(push).status == http.StatusAccepted })
}

func TestServeFinishesItsRequestsAndJobsBeforeItStops(t *testing.T) {
	t.Parallel()
	asked, release := make(chan struct{}, 1), make(chan struct{})
	ai := &fakeopenai.Server{Intercept: func(fakeopenai.Request) *fakeopenai.Fault {
		asked <- struct{}{}
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return nil
	}}
	s := newService(t, fmt.Sprintf("[review]\nmodel = \"reviewer\"\nbase_url = \"%s/v1\"\n", listenOnLoopback(t, ai)))
	review := rest[pipeline.Review](s, http.StatusAccepted, "POST /v1/reviews", map[string]any{"repo": "acme/shop", "diff": leakyDiff("a.go")})
	<-asked

	// The server asks for the body once its handler is reading it.
	const body = `{"repo":"acme/shop","diff":""}`
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	check(t, err)
	defer func() { _ = conn.Close() }()
	_, err = fmt.Fprintf(conn, "POST /v1/reviews HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", s.token, len(body))
	check(t, err)
	answers := bufio.NewReader(conn)
	_, err = answers.ReadString('\n')
	check(t, err)

	check(t, s.process.Process.Signal(syscall.SIGTERM))
	eventually(t, "the stop", func() bool { return strings.Contains(s.process.output(), "worker stopping") })
	_, err = io.WriteString(conn, body)
	check(t, err)
	close(release)
	answer, err := io.ReadAll(answers)
	check(t, err)
	wantWords(t, string(answer), "202 Accepted")
	check(t, s.process.Wait())
	if status := pgtest.Value[store.Status](t, s.pool(), `SELECT status FROM reviews WHERE id = $1`, review.ID); status != store.Done {
		t.Errorf("the review in hand is %s", status)
	}
}

func TestMetricsCoverSeparateWorkers(t *testing.T) {
	t.Parallel()
	_, model := reviewModel(t)
	s := newService(t, localMemory+model+"usd_per_million_input_tokens = 3.0\nusd_per_million_output_tokens = 9.0\n", "--no-workers")
	for range 3 {
		rest[pipeline.Review](s, http.StatusAccepted, "POST /v1/reviews", map[string]any{"repo": "acme/shop", "diff": leakyDiff("a.go")})
	}
	before := s.authorized("GET /metrics", "").body
	wantWords(t, before, `precedent_queue_jobs{queue="reviews",state="waiting"} 3`, `precedent_queue_workers{queue="reviews"} 0`,
		`precedent_http_request_duration_seconds_count{code="202",route="api"} 3`)

	s.start("worker started", "worker")
	s.start("worker started", "worker", "--queue", "reviews")
	s.settle()
	after := s.authorized("GET /metrics", "").body
	wantWords(t, after, "precedent_database_up 1", `precedent_queue_jobs{queue="reviews",state="waiting"} 0`,
		`precedent_queue_workers{queue="reviews"} 2`, `precedent_queue_workers{queue="bulk"} 1`,
		`precedent_stage_duration_seconds_bucket{result="done",stage="review",le="900"} 3`,
		`precedent_stage_duration_seconds_count{result="done",stage="review"} 3`,
		`precedent_recalls_total{outcome="no_matches"} 3`, `precedent_spend_today_calls{purpose="review"} 3`)
	const noAge, noCost = `precedent_queue_oldest_seconds{queue="reviews",state="waiting"} 0` + "\n", `precedent_spend_today_usd{purpose="review"} 0` + "\n"
	if strings.Contains(before, noAge) || !strings.Contains(after, noAge) || !strings.Contains(before, noCost) || strings.Contains(after, noCost) {
		t.Errorf("the age or the cost did not move:\n%s\n%s", before, after)
	}

	s.ok("purge", "--repo", "acme/shop", "--yes")
	wantWords(t, s.authorized("GET /metrics", "").body, `precedent_recalls_total{outcome="no_matches"} 3`)
}
