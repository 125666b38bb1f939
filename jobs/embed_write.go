package jobs

import (
	"precedent/pipeline"
	"precedent/store"
	"time"
)

type embedWriteArgs struct{ store.Ref }

func (embedWriteArgs) Kind() string { return string(pipeline.StageEmbedWrite) }

// A vector is worth having late, so this keeps trying for about three weeks.
var embedWriteKind = define[embedWriteArgs](kind{
	queue:    Followups,
	timeout:  2 * time.Minute,
	attempts: 25,
	run:      (*pipeline.Pipeline).EmbedWrite,
	failed:   (*pipeline.Pipeline).EmbedWriteFailed,
})
