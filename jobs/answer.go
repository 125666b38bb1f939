package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type answerArgs struct{ store.Ref }

func (answerArgs) Kind() string { return string(pipeline.StageAnswer) }

// An answer is a delivery that may call the model. It has its own lane, so that
// it neither waits behind a long review nor keeps a post waiting.
var answerKind = define[answerArgs](kind{
	queue:    Reviews,
	lane:     "answers",
	timeout:  30 * time.Minute,
	attempts: 4,
	run:      (*pipeline.Pipeline).HandleDelivery,
	failed:   (*pipeline.Pipeline).DeliveryFailed,

	waitsOutOutages: true,
})
