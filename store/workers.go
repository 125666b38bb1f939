package store

import (
	"context"
	"time"
)

// WorkerTTL is how long a worker counts as alive after its last heartbeat.
const WorkerTTL = 20 * time.Second

// Heartbeat records that a worker is alive.
func (s *Store) Heartbeat(ctx context.Context, id string, queues []string, transient bool) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO workers (id, queues, transient, seen_at) VALUES ($1, $2, $3, now())
		ON CONFLICT (id) DO UPDATE SET seen_at = now()`, id, queues, transient)
	return err
}

// RemoveWorker records that a worker has stopped.
func (s *Store) RemoveWorker(ctx context.Context, id string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM workers WHERE id = $1`, id)
	return err
}

// ServedQueues lists the queues that a lasting worker is serving.
func (s *Store) ServedQueues(ctx context.Context) (queues []string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT ARRAY(SELECT DISTINCT unnest(queues) FROM workers WHERE NOT transient AND seen_at > now() - $1::interval)`,
		WorkerTTL).Scan(&queues)
	return queues, err
}
