package jobs

import (
	"time"

	"precedent/pipeline"
	"precedent/store"
)

type learnArgs struct{ store.Ref }

func (learnArgs) Kind() string { return string(pipeline.StageLearn) }

// Learning judges a repo's threads, and finds its rules among them. Two of its
// steps cannot be cut short: a model's answer, and grouping the whole history.
var learnKind = define[learnArgs](sliced((*pipeline.Pipeline).LearnSlice).withOverrun(20 * time.Minute))
