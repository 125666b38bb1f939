// Package server is the HTTP server: it decides who may reach the REST API, the
// web page and the metrics, and takes the forges' webhooks.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"precedent/cmd/precedent/internal/api"
	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/metrics"
	"precedent/cmd/precedent/internal/web"
	"precedent/internal/fault"
	"precedent/jobs"
	"precedent/pipeline"
	"precedent/store"
)

const (
	maxHeaderBytes = 64 << 10
	// maxBodyBytes has room for the largest diff, escaped. Only a caller with the token may send it.
	maxBodyBytes = 128 << 20

	headerLimit = 10 * time.Second
	// bodyLimit is for a caller who has shown no token yet, and requestLimit for one who has.
	bodyLimit    = 30 * time.Second
	requestLimit = 5 * time.Minute
	idleLimit    = 2 * time.Minute
	readyLimit   = 2 * time.Second
)

// Options are what a server is made of.
type Options struct {
	Pipeline *pipeline.Pipeline
	// Health has a connection that only /readyz uses.
	Store, Health *store.Store
	Queue         *jobs.Client
	Log           *slog.Logger
	// With no Token, all that needs one is closed. With no WebhookSecret, GitHub's webhooks are off.
	Token, WebhookSecret string
	// Hooks are those of the other forges.
	Hooks []Hook
}

// Serve answers requests until ctx ends, and then lets those in hand finish
// until hurry does.
func Serve(ctx, hurry context.Context, listener net.Listener, o Options) error {
	handler, err := newHandler(ctx, o)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerLimit,
		ReadTimeout:       bodyLimit,
		WriteTimeout:      requestLimit + headerLimit,
		IdleTimeout:       idleLimit,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	if server.Shutdown(hurry) != nil {
		return server.Close()
	}
	return nil
}

func newHandler(ctx context.Context, o Options) (http.Handler, error) {
	river, err := newRiverUI(ctx, o)
	if err != nil {
		return nil, err
	}
	site, m := web.New(o.Pipeline, o.Store, o.Log), metrics.New(o.Store)
	gate := &gate{token: o.Token, site: site, forms: make(turns, formsAtOnce)}
	routes := api.New(o.Pipeline, o.Log)
	rest, lookups := m.Timed("api", gate.guard(routes)), m.Timed("api", gate.guard(inTurn(lookupsAtOnce, lookupWait, routes)))
	searchPages := m.Timed("page", gate.guard(inTurn(lookupsAtOnce, lookupWait, site)))

	mux, large := http.NewServeMux(), make(chan struct{}, largeDeliveries)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		envelope.New("health", nil, nil).Send(w, http.StatusOK)
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { ready(w, r, o.Health) })
	hook := func(path string, hook Hook) {
		mux.Handle(path, m.Timed("webhook", http.MaxBytesHandler(&webhook{hook, o.Pipeline, o.Log, large}, maxDeliveryBytes)))
	}
	hook("/webhooks/github", Hook{Secret: o.WebhookSecret, Setting: "PRECEDENT_WEBHOOK_SECRET"})
	for _, h := range o.Hooks {
		hook("/webhooks/"+h.Forge, h)
	}
	mux.HandleFunc("/webhooks/", func(w http.ResponseWriter, _ *http.Request) {
		envelope.Fail(w, "delivery", fault.New(fault.NotFound, "no forge has this webhook").
			WithHint("the path is /webhooks/github, or /webhooks/ and the name of a [[forge]]"))
	})
	mux.Handle("POST /login", m.Timed("login", http.HandlerFunc(gate.login)))
	mux.HandleFunc("POST /logout", gate.logout)

	mux.Handle("/v1", rest)
	mux.Handle("/v1/", rest)
	mux.Handle("/v1/recall", lookups)
	mux.Handle("/v1/search", lookups)
	mux.Handle("/v1/history", lookups)
	mux.Handle("/code", searchPages)
	mux.Handle("/findings", searchPages)
	mux.Handle("/metrics", gate.guard(m))
	mux.Handle(riverPrefix+"/", gate.guard(river))
	mux.Handle("/", m.Timed("page", gate.guard(site)))
	return shield(mux), nil
}

// ready is open to all, so it does not say why the database is away.
func ready(w http.ResponseWriter, r *http.Request, s *store.Store) {
	ctx, cancel := context.WithTimeout(r.Context(), readyLimit)
	defer cancel()
	if s.Ping(ctx) != nil {
		envelope.Fail(w, "ready", fault.New(fault.StoreUnavailable, "Postgres is unavailable").Transient())
		return
	}
	envelope.New("ready", nil, nil).Send(w, http.StatusOK)
}

// shield keeps other sites from acting through a user's browser.
func shield(next http.Handler) http.Handler {
	writes := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'") // a page sets its own
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// With no-referrer our own forms would send a null Origin, and be refused.
		header.Set("Referrer-Policy", "same-origin")
		if writes.Check(r) != nil || readByAnotherSite(r) {
			envelope.Fail(w, "", fault.New(fault.Forbidden, "requests from other sites are refused").
				WithHint("behind a proxy, pass the Host header on unchanged"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// readByAnotherSite lets only one thing through from elsewhere: following a link to a page.
func readByAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && (r.Header.Get("Sec-Fetch-Dest") != "document" || !wantsPage(r))
}
