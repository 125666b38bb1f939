package memory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// Purge deletes all that is in scope, and counts it. Call it under WriteAlone.
func Purge(ctx context.Context, tx *store.Tx, scope store.Scope) (store.Purged, error) {
	counts, err := tx.CountPurge(ctx, scope)
	if err != nil {
		return counts, err
	}
	if _, err := tx.DeleteReviews(ctx, scope.Before, scope.Author); err != nil {
		return counts, err
	}
	if scope.Before.IsZero() {
		if _, err := tx.DeleteDeliveries(ctx, scope.Author); err != nil {
			return counts, err
		}
	}
	if scope.Whole() {
		return counts, purgeRepo(ctx, tx)
	}
	counts.Staged, err = purgeThreads(ctx, tx, scope)
	return counts, err
}

func purgeRepo(ctx context.Context, tx *store.Tx) error {
	if _, err := tx.DeleteCodeIndex(ctx); err != nil {
		return err
	}
	if err := tx.DeleteEmbeddingWork(ctx); err != nil {
		return err
	}
	return tx.PurgeRepo(ctx)
}

// purgeThreads leaves the epoch alone, so that unrelated work goes on. Its
// tombstones stop work in flight from storing the same threads again.
func purgeThreads(ctx context.Context, tx *store.Tx, scope store.Scope) (staged int64, err error) {
	shortened, err := tx.PurgeThreads(ctx, scope)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(shortened, 1000) {
		if err := tx.Rejudge(ctx, batch, outcome.Judge); err != nil {
			return 0, err
		}
	}
	return tx.EditRecords(ctx, func(encoded []byte) ([]byte, error) {
		var r history.Record
		if err := json.Unmarshal(encoded, &r); err != nil || !purgeRecord(&r, scope) {
			return nil, err
		}
		return json.Marshal(r)
	})
}

// purgeRecord takes what is in scope out of a staged record, and reports whether there was any.
func purgeRecord(r *history.Record, scope store.Scope) bool {
	covers := func(author string, at time.Time) bool {
		// If the day and month may yet be swapped, the age is not known. The tombstone decides on import.
		old := scope.Before.IsZero() || !r.Swappable && !at.IsZero() && at.Before(scope.Before)
		return old && (scope.Author == "" || strings.EqualFold(author, scope.Author))
	}
	switch t := r.Thread; {
	case r.Rule != nil:
		return r.Rule.Lose(func(source history.RuleThread) bool {
			return slices.ContainsFunc(source.Voices, func(v history.Voice) bool { return covers(v.Author, v.At) })
		})
	case r.Reply != nil && covers(r.Reply.Author, r.Reply.CreatedAt):
		*r = history.Record{}
	case t == nil:
		return false
	case covers(t.Author, t.CreatedAt):
		r.Thread, r.Skip = nil, history.Purged
	default:
		return t.DropReplies(func(reply store.Reply) bool { return covers(reply.Author, reply.CreatedAt) })
	}
	return true
}
