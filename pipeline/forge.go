package pipeline

import "precedent/pipeline/internal/forge"

// forge returns the client of the forge that a repo is on.
func (p *Pipeline) forge(repo string) (*forge.Client, error) { return p.forges.Of(repo) }
