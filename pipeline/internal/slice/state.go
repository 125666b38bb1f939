package slice

import (
	"slices"

	"precedent/store"
)

// TaskState names a task, and says how far it has come.
type TaskState struct {
	ID     int64        `json:"id"`
	Repo   string       `json:"repo"`
	Status store.Status `json:"status"`
}

// UpdatedStates returns the states with the status of the tasks, which are in the same order.
func UpdatedStates(states []TaskState, tasks []store.Task) []TaskState {
	states = slices.Clone(states)
	for i, task := range tasks {
		states[i].Status = task.Status
	}
	return states
}
