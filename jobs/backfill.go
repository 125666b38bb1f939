package jobs

import (
	"precedent/pipeline"
	"precedent/store"
)

type backfillArgs struct{ store.Ref }

func (backfillArgs) Kind() string { return string(pipeline.StageBackfill) }

// A backfill imports history, then embeds the findings that lack a vector.
var backfillKind = define[backfillArgs](sliced((*pipeline.Pipeline).BackfillSlice))
