package jobs

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"precedent/internal/testkit/golden"
	"precedent/store"
)

// A job queued by one release is run by the next, so no line of this file may change.
func TestPromisedJobs(t *testing.T) {
	t.Parallel()
	var list strings.Builder
	for _, k := range kinds {
		args, err := json.Marshal(k.args(store.Ref{RepoID: 1, Epoch: 2, ID: 3}))
		check(t, err)
		fmt.Fprintf(&list, "%s on %s: %s\n", k.stage, k.queue, args)
	}
	golden.Equal(t, "jobs.txt", list.String())
}
