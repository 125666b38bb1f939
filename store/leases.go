package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

const (
	// leaseTTL is how long a dead or paused holder keeps others waiting.
	leaseTTL      = 20 * time.Second
	leaseRenewal  = leaseTTL / 4
	leaseRetry    = 500 * time.Millisecond
	releaseWithin = 2 * time.Second
)

// Lease is a live claim on one kind of work in a repo.
type Lease struct {
	Name      string    `json:"name"`
	Holder    string    `json:"holder"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Hold runs fn under the repo's lease of that name, which it renews until fn
// returns. If the lease is lost or the repo purged, fn's context is cancelled
// and its fence stops passing, and whatever error fn then returns gives way to
// fault.LeaseLost or fault.Purged. A lease that another holds gives fault.LeaseHeld.
func (s *Store) Hold(ctx context.Context, repo Repo, name string, fn func(context.Context, Fence) error) (err error) {
	fence, err := s.acquire(ctx, repo, name)
	if err != nil {
		return err
	}
	held, cancel := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() { s.keepRenewing(held, fence, cancel) })
	defer func() {
		cancel(nil)
		renewer.Wait()
		// A stale holder's failure must not be recorded against its successor's work.
		if lost := s.release(ctx, fence); err != nil && isLoss(lost) {
			err = lost
		} else if cause := context.Cause(held); err != nil && isLoss(cause) {
			err = cause
		}
	}()
	return fn(held, fence)
}

func isLoss(err error) bool { return fault.Is(err, fault.LeaseLost) || fault.Is(err, fault.Purged) }

func (s *Store) acquire(ctx context.Context, repo Repo, name string) (Fence, error) {
	// A row locked by a fenced write is in use, whatever its expiry says.
	_, err := s.pool.Exec(ctx, `
		DELETE FROM leases WHERE (repo_id, name) IN (
			SELECT repo_id, name FROM leases WHERE repo_id = $1 AND expires_at <= now() FOR UPDATE SKIP LOCKED)`, repo.ID)
	if err != nil {
		return Fence{}, err
	}
	host, _ := os.Hostname()
	fence := Fence{Repo: repo}
	err = s.pool.QueryRow(ctx, `
		INSERT INTO leases (repo_id, name, holder, expires_at) VALUES ($1, $2, $3, now() + $4)
		ON CONFLICT DO NOTHING RETURNING token`,
		repo.ID, name, fmt.Sprintf("%s:%d", host, os.Getpid()), leaseTTL).Scan(&fence.token)
	if errors.Is(err, pgx.ErrNoRows) {
		return Fence{}, fault.New(fault.LeaseHeld, "another worker holds the %s lease of %s", name, repo.Name).
			Until(time.Now().Add(leaseRetry))
	}
	return fence, err
}

// keepRenewing rides out a database that is briefly away: the fence, not the
// renewal, is what keeps a stale holder from writing.
func (s *Store) keepRenewing(ctx context.Context, fence Fence, lost context.CancelCauseFunc) {
	tick := time.NewTicker(leaseRenewal)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if _, err := s.Renew(ctx, fence); isLoss(err) {
			lost(err)
			return
		}
	}
}

// Renew extends the fence's lease, and returns a time before which nobody else
// can hold it. An effect outside the database, which no fence can guard, must
// take that time as its deadline.
func (s *Store) Renew(ctx context.Context, fence Fence) (time.Time, error) {
	safeUntil := time.Now().Add(leaseTTL)
	err := s.changeLease(ctx, fence, `UPDATE leases SET expires_at = now() + $4`, leaseTTL)
	if err != nil {
		return time.Time{}, err
	}
	return safeUntil, nil
}

// release is a courtesy: if it fails, the lease expires.
func (s *Store) release(ctx context.Context, fence Fence) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseWithin)
	defer cancel()
	return s.changeLease(ctx, fence, `DELETE FROM leases`)
}

// changeLease runs a statement on the fence's lease, and fails as Write would.
func (s *Store) changeLease(ctx context.Context, fence Fence, statement string, args ...any) error {
	var sameEpoch, leased bool
	err := s.pool.QueryRow(ctx, `
		WITH changed AS (`+statement+` WHERE repo_id = $1 AND token = $3 RETURNING 1)
		SELECT EXISTS (SELECT FROM repos WHERE id = $1 AND epoch = $2), EXISTS (SELECT FROM changed)`,
		append([]any{fence.Repo.ID, fence.Repo.Epoch, fence.token}, args...)...).Scan(&sameEpoch, &leased)
	if err != nil {
		return err
	}
	return fence.check(sameEpoch, leased)
}

// Leases lists a repo's live leases.
func (s *Store) Leases(ctx context.Context, repo Repo) ([]Lease, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT name, holder, expires_at FROM leases WHERE repo_id = $1 AND expires_at > now() ORDER BY name`, repo.ID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Lease])
}

func errLeaseLost() error {
	return fault.New(fault.LeaseLost, "another worker took over this work").Until(time.Now().Add(leaseRetry))
}
