package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"precedent/internal/retry"
	"precedent/internal/testkit/fakegithub"
)

const hookSecret = "the-secret-of-the-soak"

// deliver sends a webhook until the server has taken it, as someone who redelivers from
// GitHub would. The server is away at times, answers 503 while Postgres is, and 504 behind a purge that is held up.
func (s *soak) deliver(ctx context.Context, d fakegithub.Delivery) error {
	for {
		request, err := d.Request(ctx, *s.hookURL.Load(), hookSecret)
		if err != nil {
			return err
		}
		if reply, err := http.DefaultClient.Do(request); err == nil {
			_ = reply.Body.Close() // the status says all
			if reply.StatusCode < http.StatusMultipleChoices {
				s.count("webhooks delivered")
				return nil
			}
			if reply.StatusCode != http.StatusServiceUnavailable && reply.StatusCode != http.StatusGatewayTimeout {
				return fmt.Errorf("a %s webhook was answered with %s", d.Event, reply.Status)
			}
		}
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// remark has a person comment in the repo that is never backfilled. Some webhooks come twice.
func (s *soak) remark(ctx context.Context, random *rand.Rand, _ int) error {
	r := s.world.hooked
	r.mu.Lock()
	r.addNotes(1)
	written := r.CommentEvent("created", r.notes[len(r.notes)-1])
	r.mu.Unlock()
	if err := s.deliver(ctx, written); err != nil || random.IntN(4) > 0 {
		return err
	}
	return s.deliver(ctx, written)
}
