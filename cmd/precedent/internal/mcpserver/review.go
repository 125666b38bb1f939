package mcpserver

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"precedent/pipeline"
)

const (
	// A host may have given up on a call that took longer than hostPatience, without saying so.
	hostPatience  = 30 * time.Second
	progressEvery = 5 * time.Second
)

// reviews remembers each review whose result may not have reached the agent. A call
// with the same diff then gets that review, and pays for no other.
type reviews struct {
	Tools
	mu        sync.Mutex
	unclaimed map[[sha256.Size]byte]int64
}

func (r *reviews) review(ctx context.Context, repo string, in diffInput) (any, error) {
	key, start := sha256.Sum256([]byte(repo+"\n"+in.Diff)), time.Now()
	id, err := r.request(ctx, key, pipeline.ReviewRequest{Repo: repo, Dir: ".", Diff: strings.NewReader(in.Diff)})
	if err != nil {
		return nil, err
	}
	review, err := r.AwaitReview(ctx, id)
	if err == nil && review.Status.Ended() && time.Since(start) < hostPatience {
		r.mu.Lock()
		delete(r.unclaimed, key)
		r.mu.Unlock()
	}
	if err == nil && review.Error != nil {
		err = review.Error
	}
	return review, err
}

func (r *reviews) request(ctx context.Context, key [sha256.Size]byte, req pipeline.ReviewRequest) (id int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id, ok := r.unclaimed[key]; ok {
		if earlier, err := r.Pipeline.ReviewByID(ctx, id); err == nil && (earlier.Error == nil || !earlier.Status.Ended()) {
			return id, nil
		}
	}
	if id, err = r.Pipeline.RequestReview(ctx, req); err == nil {
		r.unclaimed[key] = id
	}
	return id, err
}

// unfinished returns the reviews that are still under way.
func (r *reviews) unfinished(ctx context.Context) (ids []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range r.unclaimed {
		if review, err := r.Pipeline.ReviewByID(ctx, id); err == nil && !review.Status.Ended() {
			ids = append(ids, id)
		}
	}
	return ids
}

// reportProgress tells a host that has asked for it that a call is alive, until ctx ends.
// Some hosts then start their timeout again.
func reportProgress(ctx context.Context, call *mcp.CallToolRequest) {
	token := call.Params.GetProgressToken()
	for start := time.Now(); token != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressEvery):
			// A host that has gone needs no progress.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(start).Round(time.Second).Seconds()})
		}
	}
}
