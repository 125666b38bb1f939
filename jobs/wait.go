package jobs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"precedent/internal/fault"
	"precedent/store"
)

// A provider's rate limit, and an outage under a background review, are waited out
// at no cost of attempts. Each wait in a row is twice as long, up to longestWait.
const (
	longestWait = 5 * time.Minute
	// backgroundWaits take at least 83 minutes, and awaitedWaits at least 2.
	backgroundWaits = 24
	awaitedWaits    = 7
)

// standing is what decides how long a job may wait.
type standing struct {
	// progress changes when the job gets somewhere, and its waits then start over.
	progress int64
	// awaited is set if a command waits for a review.
	awaited bool
}

// waits is kept in the metadata of River's job.
type waits struct {
	Count    int   `json:"waits"`
	Progress int64 `json:"waits_since"`
}

// pace returns why with the time of the next try. Once the job has waited
// enough, an outage costs attempts again, and a rate limit ends it.
func (w *Worker) pace(ctx context.Context, k kind, job *rivertype.JobRow, ref store.Ref, why *fault.Error) (paced *fault.Error, givenUp bool) {
	limited := why.Code == fault.ProviderRateLimited && !why.ResumeAt.IsZero()
	outage := why.Code == fault.ProviderUnavailable || why.Code == fault.ForgeUnavailable || why.Code == fault.StoreUnavailable
	if !limited && (!outage || !why.Retryable || !k.waitsOutOutages) {
		return why, false
	}
	var so waits
	_ = json.Unmarshal(job.Metadata, &so) // a job that has never waited has none
	now := standing{progress: so.Progress}
	if k.standing != nil {
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
		defer cancel()
		// With the database away, the job waits as a background one does.
		if read, err := k.standing(w.pipeline, bounded, ref); err == nil {
			now = read
		}
	}
	if now.progress != so.Progress {
		so.Count = 0
	}
	tired := so.Count >= backgroundWaits
	if now.awaited {
		tired = !limited || so.Count >= awaitedWaits || time.Until(why.ResumeAt) > longestWait
	}
	next := *why
	if tired {
		next.ResumeAt = time.Time{}
		return &next, limited
	}
	// These fail only outside a job.
	_ = river.MetadataSet(ctx, "waits", so.Count+1)
	_ = river.MetadataSet(ctx, "waits_since", now.progress)
	wait := max(min(time.Second<<so.Count, longestWait), time.Until(why.ResumeAt))
	return next.Until(time.Now().Add(wait)), false
}
