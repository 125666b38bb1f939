package metrics

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"precedent/jobs"
	"precedent/pipeline"
	"precedent/store"
)

// installation collects what the database knows.
type installation struct{ store *store.Store }

// Describe announces nothing, which lets Collect send what it finds.
func (installation) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot read, as a zero would look like an empty
// queue or a counter's reset.
func (i installation) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), databaseLimit)
	defer cancel()
	up := 1.0
	for _, collect := range []func(context.Context, chan<- prometheus.Metric) error{i.queues, i.stages, i.recalls, i.spend} {
		if collect(ctx, out) != nil {
			up = 0
			break
		}
	}
	out <- gauge(describe("database_up", "Whether this scrape could read the database."), up)
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("precedent_"+name, help, labels, nil)
}

func gauge[N int | int64 | float64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (i installation) queues(ctx context.Context, out chan<- prometheus.Metric) error {
	loads, err := i.store.QueueLoads(ctx)
	if err != nil {
		return err
	}
	live, err := i.store.LiveWorkers(ctx)
	if err != nil {
		return err
	}
	depth := describe("queue_jobs", "Unfinished jobs. Deferred ones wait for a retry or for a pause to end.", "queue", "state")
	age := describe("queue_oldest_seconds", "Time for which the oldest job has been in its state.", "queue", "state")
	workers := describe("queue_workers", "Live processes that serve the queue.", "queue")
	for _, queue := range jobs.Queues() {
		name := string(queue)
		var load store.QueueLoad
		if at := slices.IndexFunc(loads, func(l store.QueueLoad) bool { return l.Name == name }); at >= 0 {
			load = loads[at]
		}
		serving := 0
		for _, worker := range live {
			if slices.Contains(worker.Queues, name) {
				serving++
			}
		}
		out <- gauge(depth, load.Waiting, name, "waiting")
		out <- gauge(depth, load.Deferred, name, "deferred")
		out <- gauge(depth, load.Running, name, "running")
		out <- gauge(age, load.OldestWaitingSeconds, name, "waiting")
		out <- gauge(age, load.OldestRunningSeconds, name, "running")
		out <- gauge(workers, serving, name)
	}
	return nil
}

func (i installation) stages(ctx context.Context, out chan<- prometheus.Metric) error {
	rows, err := i.store.AttemptCounts(ctx)
	if err != nil {
		return err
	}
	series := map[[2]string][]store.AttemptCount{}
	for _, row := range rows {
		labels := [2]string{row.Stage, row.Result}
		series[labels] = append(series[labels], row)
	}
	desc := describe("stage_duration_seconds", "Time that each attempt at a job took, in any worker.", "stage", "result")
	for labels, rows := range series {
		var all store.AttemptCount
		buckets := make(map[float64]uint64, len(stageBounds))
		for _, bound := range stageBounds {
			buckets[bound] = 0
		}
		for _, row := range rows {
			all.Count, all.Seconds = all.Count+row.Count, all.Seconds+row.Seconds
			for _, bound := range stageBounds {
				if row.Within <= bound {
					buckets[bound] += uint64(row.Count)
				}
			}
		}
		out <- prometheus.MustNewConstHistogram(desc, uint64(all.Count), all.Seconds, buckets, labels[:]...)
	}
	return nil
}

func (i installation) recalls(ctx context.Context, out chan<- prometheus.Metric) error {
	counts, err := i.store.RecallCounts(ctx)
	if err != nil {
		return err
	}
	desc := describe("recalls_total", "Recalls that reviews made, by what came of them.", "outcome")
	for _, outcome := range []string{pipeline.RecallInjected, pipeline.RecallNoMatches, pipeline.RecallEmptyChange, pipeline.RecallError, pipeline.RecallOff} {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(counts[outcome]), outcome)
	}
	return nil
}

// spend gives gauges: a call is charged its upper bound, and then settles lower.
func (i installation) spend(ctx context.Context, out chan<- prometheus.Metric) error {
	spent, err := i.store.SpendByDay(ctx, 1)
	if err != nil {
		return err
	}
	usd := describe("spend_today_usd", "Cost of calls to providers since midnight in UTC.", "purpose")
	calls := describe("spend_today_calls", "Calls to providers since midnight in UTC.", "purpose")
	tokens := describe("spend_today_tokens", "Tokens used since midnight in UTC.", "purpose", "direction")
	for _, purpose := range []string{"review", "recall", "write", "bulk"} {
		var s store.Spend
		if at := slices.IndexFunc(spent, func(s store.Spend) bool { return s.Purpose == purpose }); at >= 0 {
			s = spent[at]
		}
		out <- gauge(usd, s.USD, purpose)
		out <- gauge(calls, s.Calls, purpose)
		out <- gauge(tokens, s.InputTokens, purpose, "input")
		out <- gauge(tokens, s.OutputTokens, purpose, "output")
	}
	return nil
}
