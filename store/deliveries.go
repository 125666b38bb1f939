package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// deliveryMemory is how long a repeat is known as one. It is longer than
// a forge offers a delivery again, and than the delivery's job is retried.
const deliveryMemory = 14 * 24 * time.Hour

// AddDelivery stores a scrubbed webhook event, unless the key has been seen.
// The author is whoever the event's words belong to, for a purge.
func (t *Tx) AddDelivery(ctx context.Context, key, author string, event any) (id int64, added bool, err error) {
	err = t.tx.QueryRow(ctx, `
		INSERT INTO deliveries (repo_id, key, author, event) VALUES ($1, $2, lower($3), $4)
		ON CONFLICT DO NOTHING RETURNING id`, t.Repo.ID, key, author, event).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, false, nil
	}
	return id, err == nil, err
}

// Delivery returns a delivery's event, or nil if it was handled or purged.
func (s *Store) Delivery(ctx context.Context, id int64) (event json.RawMessage, err error) {
	err = s.pool.QueryRow(ctx, `SELECT (SELECT event FROM deliveries WHERE id = $1)`, id).Scan(&event)
	return event, err
}

// FinishDelivery clears a delivery, and reports whether it was still waiting.
// Act on the event in the same transaction, and only if so: then it takes
// effect once, however often its job runs.
func (t *Tx) FinishDelivery(ctx context.Context, id int64) (bool, error) {
	tag, err := t.tx.Exec(ctx, `
		WITH forgotten AS (
			DELETE FROM deliveries WHERE id IN (
				SELECT id FROM deliveries WHERE repo_id = $1 AND received_at < now() - $3::interval AND id <> $2
				ORDER BY received_at LIMIT 100 FOR UPDATE SKIP LOCKED))
		UPDATE deliveries SET event = NULL, author = NULL WHERE id = $2 AND event IS NOT NULL`, t.Repo.ID, id, deliveryMemory)
	return tag.RowsAffected() == 1, err
}

// AbandonDelivery deletes a delivery that cannot be handled, so that the forge may send it again.
func (t *Tx) AbandonDelivery(ctx context.Context, id int64) error {
	_, err := t.tx.Exec(ctx, `DELETE FROM deliveries WHERE id = $1 AND event IS NOT NULL`, id)
	return err
}

// DeleteDeliveries clears an author's waiting deliveries, and returns how many.
// No author means a purge of the whole repo: it clears them all, and sweeps
// start again from now. The keys stay, so that a repeat brings nothing back.
func (t *Tx) DeleteDeliveries(ctx context.Context, author string) (int64, error) {
	tag, err := t.tx.Exec(ctx, `
		WITH restart AS (
			INSERT INTO sweeps (repo_id, watched_from, swept_to) SELECT $1, clock_timestamp(), clock_timestamp() WHERE $2 = ''
			ON CONFLICT (repo_id) DO UPDATE SET watched_from = excluded.watched_from, swept_to = excluded.swept_to)
		UPDATE deliveries SET event = NULL, author = NULL
		WHERE repo_id = $1 AND event IS NOT NULL AND ($2 = '' OR author = lower($2))`, t.Repo.ID, author)
	return tag.RowsAffected(), err
}
