package render

import (
	"testing"

	"precedent/store"
)

func TestATaskCountsOneThingInTheSingular(t *testing.T) {
	t.Parallel()
	task := store.Task{Kind: "learn", Status: store.Done, Progress: []byte(`{"judged": 1, "patterns": 2, "rules": 1, "unread_pulls": 1}`)}
	if got, want := Task(task), "learn done: 1 judged, 2 patterns, 1 rule, 1 unread pull"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
