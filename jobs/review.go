package jobs

import (
	"context"
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type reviewArgs struct{ store.Ref }

func (reviewArgs) Kind() string { return string(pipeline.StageReview) }

// A review of a large diff makes many model calls, so its timeout is long. It
// retries few times, as each attempt is paid for. A background one first waits out an outage.
var reviewKind = define[reviewArgs](kind{
	queue:    Reviews,
	timeout:  time.Hour,
	attempts: 4,
	run:      (*pipeline.Pipeline).RunReview,
	failed:   (*pipeline.Pipeline).ReviewFailed,

	waitsOutOutages: true,
	standing:        reviewStanding,
})

func reviewStanding(p *pipeline.Pipeline, ctx context.Context, ref store.Ref) (standing, error) {
	review, err := p.ReviewByID(ctx, ref.ID)
	now := standing{awaited: !review.Background}
	for _, file := range review.Files {
		if file.Status == pipeline.FileReviewed {
			now.progress++
		}
	}
	return now, err
}
