package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"riverqueue.com/riverui"

	"precedent/jobs"
)

const (
	riverPrefix = "/river"
	// River's page writes style sheets as it runs.
	riverPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
		"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// newRiverUI returns River's own page, which may look at jobs, retry them and
// pause queues. It may not cancel or delete a job: its review or task would
// stay unfinished for ever, and hold up those behind it.
func newRiverUI(ctx context.Context, queue *jobs.Client, log *slog.Logger) (http.Handler, error) {
	ui, err := riverui.NewHandler(&riverui.HandlerOpts{
		Endpoints: riverui.NewEndpoints(queue.River(), nil), Logger: log, Prefix: riverPrefix,
	})
	if err != nil {
		return nil, err
	}
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", riverPolicy)
		ui.ServeHTTP(w, r)
	})
	mux := http.NewServeMux()
	mux.Handle("GET /", page)
	mux.Handle("POST "+riverPrefix+"/api/jobs/retry", page)
	mux.Handle("PUT "+riverPrefix+"/api/queues/{name}/pause", page)
	mux.Handle("PUT "+riverPrefix+"/api/queues/{name}/resume", page)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		// In the shape of River's own errors.
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(map[string]string{"message": "Jobs can be retried and queues paused here. To drop a repo's work, purge it."})
	})
	return mux, ui.Start(ctx)
}
