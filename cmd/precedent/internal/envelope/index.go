package envelope

import (
	"precedent/internal/fault"
	"precedent/pipeline"
)

// NeedIndex keeps a program from taking a missing index for code that is not there.
func NeedIndex(state pipeline.IndexState, repo string) error {
	if state.Exists {
		return nil
	}
	return fault.New(fault.NotFound, "%s has no code index", repo).WithHint("run `precedent index DIR --repo %s`", repo)
}
