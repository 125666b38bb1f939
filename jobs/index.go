package jobs

import (
	"precedent/pipeline"
	"precedent/store"
)

type indexArgs struct{ store.Ref }

func (indexArgs) Kind() string { return string(pipeline.StageIndex) }

// Indexing brings a repo's code index up to date.
var indexKind = define[indexArgs](sliced((*pipeline.Pipeline).IndexSlice))
