package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type reviewArgs struct{ store.Ref }

func (reviewArgs) Kind() string { return string(pipeline.StageReview) }

// A review of a large diff makes many model calls, so its timeout is long. It
// retries few times, as a person is waiting and each attempt is paid for.
var reviewKind = define[reviewArgs](kind{
	queue:    Reviews,
	timeout:  time.Hour,
	attempts: 4,
	run:      (*pipeline.Pipeline).RunReview,
	failed:   (*pipeline.Pipeline).ReviewFailed,
})
