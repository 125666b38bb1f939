package build

import (
	"runtime/debug"
	"testing"
)

func TestChangedFilesHaveNoRevision(t *testing.T) {
	t.Parallel()
	for modified, want := range map[string]string{"false": "abc", "true": ""} {
		got := revision([]debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}})
		if got != want {
			t.Errorf("modified %s: got %q, want %q", modified, got, want)
		}
	}
}
