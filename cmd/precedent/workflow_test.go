package main

import (
	"maps"
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// GitHub blocks pull_request_target on public repos, so the sample must not
// need it. People may switch to it, so no step may check out a pull request.
func TestTheSampleWorkflowRunsWithoutAPolicyAndChecksNothingOut(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../deploy/github-workflow.yml")
	check(t, err)
	var workflow struct {
		On   map[string]struct{ Types []string }
		Jobs map[string]struct{ Steps []struct{ Uses string } }
	}
	check(t, yaml.Unmarshal(text, &workflow))
	if events := slices.Collect(maps.Keys(workflow.On)); !slices.Equal(events, []string{"pull_request"}) {
		t.Errorf("it runs on %v", events)
	}
	if !slices.Contains(workflow.On["pull_request"].Types, "edited") {
		t.Error("a new base branch does not start it")
	}
	for name, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if step.Uses != "" {
				t.Errorf("job %s uses %s", name, step.Uses)
			}
		}
	}
}
