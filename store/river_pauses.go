package store

import "context"

// pausedWork selects the kind and the id of each review or task whose job waits in a paused queue.
const pausedWork = `
	SELECT replace(j.kind, 'post', 'review'), ` + jobRow + ` FROM river_job j JOIN river_queue q ON q.name = j.queue
	WHERE ` + jobWaits + ` AND q.paused_at IS NOT NULL`

// PausedQueues names the queues that someone has paused on River's page.
func (s *Store) PausedQueues(ctx context.Context) (names []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT name FROM river_queue WHERE paused_at IS NOT NULL ORDER BY name)`).Scan(&names)
	return names, err
}
