package jobs

import (
	"precedent/pipeline"
	"precedent/store"
)

type reembedArgs struct{ store.Ref }

func (reembedArgs) Kind() string { return string(pipeline.StageReembed) }

// A re-embedding moves a repo's vectors to another model or dimension.
var reembedKind = define[reembedArgs](sliced((*pipeline.Pipeline).ReembedSlice))
