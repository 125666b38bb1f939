package store

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestQueueLoadsAndLiveWorkers(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	execSQL(t, s, `
		INSERT INTO river_job (kind, args, max_attempts, queue, state, scheduled_at, attempted_at, finalized_at) VALUES
		('k', '{}', 1, 'bulk',    'available', now() - '1h'::interval,  NULL, NULL),
		('k', '{}', 1, 'bulk',    'retryable', now() - '2h'::interval,  now() - '9h'::interval, NULL),
		('k', '{}', 1, 'bulk',    'scheduled', now() + '5h'::interval,  NULL, NULL),
		('k', '{}', 1, 'reviews', 'running',   now() - '8h'::interval,  now() - '3h'::interval, NULL),
		('k', '{}', 1, 'reviews', 'completed', now() - '20h'::interval, now() - '20h'::interval, now())`)
	check(t, s.Heartbeat(t.Context(), "live", []string{"followups", "reviews"}, false))
	check(t, s.Heartbeat(t.Context(), "dead", []string{"maintenance"}, false))
	execSQL(t, s, `UPDATE workers SET seen_at = now() + CASE id WHEN 'live' THEN '1h' ELSE '-1h' END::interval`)

	loads, err := s.QueueLoads(t.Context())
	check(t, err)
	want := []QueueLoad{
		{Name: "bulk", Waiting: 2, Deferred: 1, OldestWaitingSeconds: 7200},
		{Name: "followups"},
		{Name: "reviews", Running: 1, OldestRunningSeconds: 10800},
	}
	if diff := cmp.Diff(want, loads, cmpopts.EquateApprox(0.1, 0)); diff != "" {
		t.Error(diff)
	}
	workers, err := s.LiveWorkers(t.Context())
	if err != nil || len(workers) != 1 || workers[0].ID != "live" {
		t.Errorf("got %+v and %v", workers, err)
	}
}
