package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type sweepArgs struct{ store.Ref }

func (sweepArgs) Kind() string { return string(pipeline.StageSweep) }

// A sweep retries little, as the next one covers the same ground.
var sweepKind = define[sweepArgs](kind{
	queue:    Maintenance,
	timeout:  10 * time.Minute,
	attempts: 3,
	run:      (*pipeline.Pipeline).Sweep,
})
