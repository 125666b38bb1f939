package admission_test

import (
	"testing"

	"precedent/internal/config"
	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/eval"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/recall"
)

// Manifests and evidence hold these digests. If one changes, or a group is
// added, an upgrade stops the bulk embedding of everyone who has a manifest.
func TestTheFirstReleasesDigestsHold(t *testing.T) {
	t.Parallel()
	build := admission.Build{Scorer: eval.Revision, Scrubber: scrub.Generation, Ranking: recall.Revision, Prompt: prompt.Version, Importer: history.Revision}
	digests := admission.Effective(config.Default(), admission.Entry{Provider: "openai", Dimensions: 8}, build)
	if len(digests) != 13 {
		t.Errorf("there are %d groups of settings, and the first release's manifests have 13", len(digests))
	}
	var lines []string
	for group, digest := range digests {
		lines = append(lines, group+" "+digest)
	}
	golden.Grows(t, "first-release-digests.txt", lines)
}
