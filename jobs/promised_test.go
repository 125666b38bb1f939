package jobs

import (
	"encoding/json"
	"fmt"
	"testing"

	"precedent/internal/testkit/golden"
	"precedent/store"
)

// A job queued by one release is run by the next, so no line of this file may change.
func TestPromisedJobs(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, k := range kinds {
		args, err := json.Marshal(k.args(store.Ref{RepoID: 1, Epoch: 2, ID: 3}))
		check(t, err)
		lines = append(lines, fmt.Sprintf("%s on %s: %s", k.stage, k.queue, args))
	}
	golden.Grows(t, "jobs.txt", lines)
}
