package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type purgeArgs struct{ store.Ref }

func (purgeArgs) Kind() string { return string(pipeline.StagePurge) }

// A purge has its own queue, so that no bulk work can keep it waiting.
var purgeKind = define[purgeArgs](kind{
	queue:    Maintenance,
	timeout:  time.Hour,
	attempts: 25,
	run:      (*pipeline.Pipeline).Purge,
	failed:   (*pipeline.Pipeline).PurgeFailed,
})
