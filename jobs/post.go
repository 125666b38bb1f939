package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type postArgs struct{ store.Ref }

func (postArgs) Kind() string { return string(pipeline.StagePost) }

// Posting outlasts a forge outage of some hours: the review is already paid for.
var postKind = define[postArgs](kind{
	queue:    Followups,
	timeout:  10 * time.Minute,
	attempts: 16,
	run:      (*pipeline.Pipeline).Post,
	failed:   (*pipeline.Pipeline).PostFailed,
})
