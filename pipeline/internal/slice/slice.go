// Package slice describes one turn of a long task, for the packages that do such work.
package slice

import (
	"encoding/json"
	"errors"
	"time"

	"precedent/store"
)

// Slice is one turn at a task. A pipeline.Slice converts to it.
type Slice struct {
	Task   store.Task
	Fence  store.Fence
	StopAt time.Time
}

// Due reports whether it is time to commit and stop.
func (s Slice) Due() bool { return !time.Now().Before(s.StopAt) }

// Resume decodes what the request and the earlier slices stored.
func (s Slice) Resume(params, cursor, progress any) error {
	return errors.Join(
		json.Unmarshal(s.Task.Params, params),
		json.Unmarshal(s.Task.Cursor, cursor),
		json.Unmarshal(s.Task.Progress, progress))
}
