// Package metrics reports to Prometheus. All that concerns jobs is counted in
// the database, so one scrape of any server covers every worker process.
package metrics

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

// stageBounds are the upper bounds, in seconds, of the buckets of stage times.
var stageBounds = []float64{0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900}

// databaseLimit keeps a slow database from holding up a job or a scrape.
const databaseLimit = 5 * time.Second

// Observer returns a worker's jobs.Options.Observe.
func Observer(s *store.Store, log *slog.Logger) func(pipeline.Stage, string, time.Duration) {
	return func(stage pipeline.Stage, result string, took time.Duration) {
		attempt := store.AttemptCount{Stage: string(stage), Result: result, Within: math.Inf(1), Count: 1, Seconds: took.Seconds()}
		if i, _ := slices.BinarySearch(stageBounds, attempt.Seconds); i < len(stageBounds) {
			attempt.Within = stageBounds[i]
		}
		ctx, cancel := context.WithTimeout(context.Background(), databaseLimit)
		defer cancel()
		if err := s.AddAttempts(ctx, attempt); err != nil {
			log.Debug("attempt not counted", "code", fault.From(store.Classify(err)).Code)
		}
	}
}

// Metrics is the handler of a server's scrapes.
type Metrics struct {
	http.Handler
	requests *prometheus.HistogramVec
}

// New returns the metrics of the installation and of this process.
func New(s *store.Store) *Metrics {
	requests := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "precedent_http_request_duration_seconds",
		Help:    "Time that this server took over each request.",
		Buckets: []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10},
	}, []string{"route", "code"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(installation{s}, requests,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), requests: requests}
}

// Timed counts and times the requests of a handler. The route is one of a few
// fixed names, so that no caller can add series.
func (m *Metrics) Timed(route string, h http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.requests.MustCurryWith(prometheus.Labels{"route": route}), h)
}
