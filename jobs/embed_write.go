package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type embedWriteArgs struct{ store.Ref }

func (embedWriteArgs) Kind() string { return string(pipeline.StageEmbedWrite) }

// A vector is worth having late, so this keeps trying for over two weeks. It has
// its own lane, so that an embedder that hangs keeps no post or delivery waiting.
var embedWriteKind = define[embedWriteArgs](kind{
	queue:    Followups,
	lane:     "vectors",
	timeout:  2 * time.Minute,
	attempts: 25,
	run:      (*pipeline.Pipeline).EmbedWrite,
	failed:   (*pipeline.Pipeline).EmbedWriteFailed,
})
