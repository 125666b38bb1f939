// Package memory learns, judges and forgets review threads. Everything here
// runs in the caller's transaction, and is safe to repeat.
package memory

import (
	"context"
	"maps"
	"slices"

	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// The result of a thread is one of these, or the history.Reason why it was skipped.
const (
	Imported  = "imported" // new, or changed
	Unchanged = "unchanged"
)

// MergeResult combines two results of one thread. A thread's comments can come
// in any order and must add up to the same result, so the stronger one wins.
func MergeResult(a, b string) string {
	if strength(b) > strength(a) {
		return b
	}
	return a
}

func strength(result string) int {
	switch result {
	case "":
		return 0
	case string(history.NoThread): // the first comment may still come
		return 1
	case Unchanged:
		return 3
	case Imported:
		return 4
	}
	return 2 // skipped
}

// Learned is what came of storing some records.
type Learned struct {
	Results map[string]string // by thread id
	// FindingIDs are those of the new and changed threads, which may need a vector.
	FindingIDs []int64
	changed    []string
}

func (l *Learned) note(threadID, result string) {
	l.Results[threadID] = MergeResult(l.Results[threadID], result)
	if result == Imported {
		l.changed = append(l.changed, threadID)
	}
}

// Learn stores the records' threads and replies, and brings their outcomes up to date.
func Learn(ctx context.Context, tx *store.Tx, records []history.Record) (Learned, error) {
	l := Learned{Results: map[string]string{}}
	var threads []store.Thread
	var replies []store.Reply
	for _, r := range records {
		switch {
		case r.Thread != nil:
			threads = append(threads, *r.Thread)
		case r.Reply != nil:
			replies = append(replies, *r.Reply)
		case r.ThreadID != "":
			l.note(r.ThreadID, string(r.Skip))
		}
	}
	put, err := tx.PutThreads(ctx, threads)
	if err != nil {
		return l, err
	}
	var written []store.Thread
	for i, thread := range threads {
		switch put.Changes[i] {
		case store.Barred:
			l.note(thread.SourceID, string(history.Purged))
			continue
		case store.Unchanged:
			l.note(thread.SourceID, Unchanged)
		default:
			l.note(thread.SourceID, Imported)
			written, l.FindingIDs = append(written, thread), append(l.FindingIDs, put.FindingIDs[i])
		}
		replies = append(replies, thread.Replies...)
	}
	if err := l.learnReplies(ctx, tx, replies); err != nil {
		return l, err
	}
	applied, err := tx.SpotApplied(ctx, written)
	if err != nil {
		return l, err
	}
	return l, tx.Rejudge(ctx, append(applied, l.changed...), outcome.Judge)
}

func (l *Learned) learnReplies(ctx context.Context, tx *store.Tx, replies []store.Reply) error {
	changes, err := tx.PutReplies(ctx, replies)
	if err != nil || len(replies) == 0 {
		return err
	}
	// A reply is stored even without its thread, which an earlier or a later batch may hold.
	stored, unsure := map[string]bool{}, map[string]bool{}
	for _, reply := range replies {
		result := l.Results[reply.ThreadID]
		stored[reply.ThreadID] = result == Imported || result == Unchanged
		if !stored[reply.ThreadID] {
			unsure[reply.ThreadID] = true
		}
	}
	earlier, err := tx.Threads(ctx, slices.Collect(maps.Keys(unsure)))
	if err != nil {
		return err
	}
	for i, reply := range replies {
		_, wasStored := earlier[reply.ThreadID]
		switch {
		case changes[i] == store.Barred:
		case !wasStored && !stored[reply.ThreadID]:
			l.note(reply.ThreadID, string(history.NoThread))
		case changes[i] == store.Unchanged:
			l.note(reply.ThreadID, Unchanged)
		default:
			l.note(reply.ThreadID, Imported)
		}
	}
	return nil
}

// LearnStates records which threads are resolved, and their thumbs. It judges
// again the threads that this changes, and returns their ids.
func LearnStates(ctx context.Context, tx *store.Tx, states map[string]forge.ThreadState) (changed []string, err error) {
	signals := make(map[string]store.Signals, len(states))
	for id, state := range states {
		signals[id] = store.Signals{Resolved: state.Resolved, ThumbsUp: len(state.Up), ThumbsDown: len(state.Down)}
	}
	if changed, err = tx.SetSignals(ctx, signals); err != nil {
		return nil, err
	}
	return changed, tx.Rejudge(ctx, changed, outcome.Judge)
}

// Forget forgets a thread, or one reply and what was concluded from it.
func Forget(ctx context.Context, tx *store.Tx, sourceID string) error {
	shortened, err := tx.ForgetComment(ctx, sourceID)
	if err != nil {
		return err
	}
	return tx.Rejudge(ctx, shortened, outcome.Judge)
}
