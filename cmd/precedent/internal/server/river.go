package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"riverqueue.com/riverui"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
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
func newRiverUI(ctx context.Context, o Options) (http.Handler, error) {
	ui, err := riverui.NewHandler(&riverui.HandlerOpts{
		Endpoints: riverui.NewEndpoints(o.Queue.River(), nil), Logger: o.Log, Prefix: riverPrefix,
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
	mux.Handle("POST "+riverPrefix+"/api/jobs/retry", retryThroughPipeline(o, page))
	mux.Handle("PUT "+riverPrefix+"/api/queues/{name}/pause", page)
	mux.Handle("PUT "+riverPrefix+"/api/queues/{name}/resume", page)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		tellRiverUI(w, http.StatusForbidden, "Jobs can be retried and queues paused here. Cancel a job under /jobs.")
	})
	return mux, ui.Start(ctx)
}

// retryThroughPipeline makes River's Retry button retry the review or task. River's job alone would
// find that it has failed, and end at once. Only the other kinds, such as sweeps, are left to River.
func retryThroughPipeline(o Options, river http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			IDs []json.Number `json:"ids"`
		}
		err := request.JSON(r, &body)
		asked := body.IDs
		body.IDs = nil
		for i := 0; i < len(asked) && err == nil; i++ {
			riverID, _ := asked[i].Int64() // River refuses one that is no id
			var id string
			if id, err = o.Store.JobOfRiverJob(r.Context(), riverID); id != "" {
				_, err = o.Pipeline.RetryJob(r.Context(), id)
			} else {
				body.IDs = append(body.IDs, asked[i])
			}
		}
		switch why := envelope.Describe(err); {
		case why != nil:
			tellRiverUI(w, envelope.Status(why), why.Message)
		case len(body.IDs) == 0:
			tellRiverUI(w, http.StatusOK, "Queued again.")
		default:
			rest, _ := json.Marshal(body) // it was just decoded
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(rest)), int64(len(rest))
			river.ServeHTTP(w, r)
		}
	})
}

// tellRiverUI answers in the shape of River's own errors.
func tellRiverUI(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message}) // the browser has gone
}
