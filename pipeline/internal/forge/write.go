package forge

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"precedent/internal/fault"
	"precedent/internal/retry"
)

// Guard is called just before a write. It can forbid the write with an error,
// or give a time by which it must have ended. It may be nil.
type Guard = func(context.Context) (deadline time.Time, err error)

// settleChecks is how often to look for a write that has not shown yet.
const settleChecks = 3

// write sends once, and then reads back until stored reports that the write shows.
//
// A forge can answer 502 and store the write all the same, even some seconds
// later. So a failure whose outcome is unknown is returned, for the job to
// retry, only when the write has had time to show and has not.
func (c *Client) write(ctx context.Context, guard Guard, request func(context.Context) error, stored func() (bool, error)) error {
	left := false
	sent := c.send(ctx, guard, func(ctx context.Context) error {
		left = true
		return request(ctx)
	})
	if !left || sent != nil && !fault.Is(sent, fault.ForgeUnavailable) {
		return sent
	}
	for check := 0; ; check++ {
		ok, err := stored()
		if ok || err != nil && !fault.Is(err, fault.ForgeUnavailable) {
			return err
		}
		if check == settleChecks {
			return cmp.Or(sent, err)
		}
		if err := retry.Sleep(ctx, c.Patience<<check); err != nil {
			return err
		}
	}
}

// send makes one request in its turn, and within the time that the guard gives.
func (c *Client) send(ctx context.Context, guard Guard, request func(context.Context) error) error {
	if err := c.writes.wait(ctx); err != nil {
		return err
	}
	if guard != nil {
		deadline, err := guard(ctx)
		if err != nil {
			return err
		}
		// Cancelling ctx does not cancel a send. If a stopping worker hung up, the forge
		// could still be storing the write when the next worker looked for its markers.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
	}
	sent := request(ctx)
	if late := ctx.Err(); late != nil && errors.Is(sent, late) {
		return fault.New(fault.ForgeUnavailable, "a write to the forge got no answer in time").
			WithHint("check the network and the forge's address").Transient()
	}
	return sent
}

// pacer spaces writes, as forges ask of every integration.
type pacer struct {
	interval time.Duration

	mu   sync.Mutex
	next time.Time
}

func (p *pacer) wait(ctx context.Context) error {
	p.mu.Lock()
	pause := max(time.Until(p.next), 0)
	p.next = time.Now().Add(pause + p.interval)
	p.mu.Unlock()
	return retry.Sleep(ctx, pause)
}
