package pipeline

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// What becomes of a thread, if not a history.Reason.
const (
	threadImported  = "imported"
	threadUnchanged = "unchanged"
)

// better returns the result that says more. Each comment of a thread has a
// result, and in any order they must add up to the same one.
func better(a, b string) string {
	rank := func(result string) int {
		if i := slices.Index([]string{"", string(history.NoThread)}, result); i >= 0 {
			return i - 2
		}
		return slices.Index([]string{threadUnchanged, threadImported}, result) + 1
	}
	if rank(b) > rank(a) {
		return b
	}
	return a
}

// kept is what came of storing some records.
type kept struct {
	results map[string]string // by thread
	// findingIDs are of the threads that are new or changed.
	findingIDs []int64
	changed    []string
}

func (k *kept) note(threadID, result string) {
	k.results[threadID] = better(k.results[threadID], result)
	if result == threadImported {
		k.changed = append(k.changed, threadID)
	}
}

// keep stores the records' threads and replies, and brings their outcomes up to date.
func keep(ctx context.Context, tx *store.Tx, records []history.Record) (kept, error) {
	k := kept{results: map[string]string{}}
	var threads []store.Thread
	var replies []store.Reply
	for _, r := range records {
		switch {
		case r.Thread != nil:
			threads = append(threads, *r.Thread)
		case r.Reply != nil:
			replies = append(replies, *r.Reply)
		case r.ThreadID != "":
			k.note(r.ThreadID, string(r.Skip))
		}
	}
	put, err := tx.PutThreads(ctx, threads)
	if err != nil {
		return k, err
	}
	var written []store.Thread
	for i, thread := range threads {
		switch put.Changes[i] {
		case store.Barred:
			k.note(thread.SourceID, string(history.Purged))
			continue
		case store.Unchanged:
			k.note(thread.SourceID, threadUnchanged)
		default:
			k.note(thread.SourceID, threadImported)
			written, k.findingIDs = append(written, thread), append(k.findingIDs, put.FindingIDs[i])
		}
		replies = append(replies, thread.Replies...)
	}
	if err := k.keepReplies(ctx, tx, replies); err != nil {
		return k, err
	}
	applied, err := tx.SpotApplied(ctx, written)
	if err != nil {
		return k, err
	}
	return k, tx.Rejudge(ctx, append(applied, k.changed...), outcome.Judge)
}

func (k *kept) keepReplies(ctx context.Context, tx *store.Tx, replies []store.Reply) error {
	changes, err := tx.PutReplies(ctx, replies)
	if err != nil || len(replies) == 0 {
		return err
	}
	stored, unsure := map[string]bool{}, map[string]bool{}
	for _, reply := range replies {
		result := k.results[reply.ThreadID]
		if stored[reply.ThreadID] = result == threadImported || result == threadUnchanged; !stored[reply.ThreadID] {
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
			k.note(reply.ThreadID, string(history.NoThread))
		case changes[i] == store.Unchanged:
			k.note(reply.ThreadID, threadUnchanged)
		default:
			k.note(reply.ThreadID, threadImported)
		}
	}
	return nil
}

// importRecords keeps a batch, and counts each thread once across all batches.
func (b *backfillRun) importRecords(ctx context.Context, tx *store.Tx, importID int64, records []history.Record) error {
	threadIDs := make([]string, len(records))
	for i, r := range records {
		threadIDs[i] = r.ThreadID
	}
	before, err := tx.Tallies(ctx, importID, threadIDs)
	if err != nil {
		return err
	}
	opened := map[string]bool{}
	records = slices.DeleteFunc(records, func(r history.Record) bool {
		if r.ThreadID == "" {
			b.result.skip(r)
			return true
		}
		if r.Reply == nil && !r.Revisable && (opened[r.ThreadID] || before[r.ThreadID].Opened) {
			b.result.skip(duplicate(r))
			return true
		}
		opened[r.ThreadID] = opened[r.ThreadID] || r.Thread != nil
		b.result.note(r)
		return false
	})
	k, err := keep(ctx, tx, records)
	if err != nil {
		return err
	}
	return b.tally(ctx, tx, importID, before, k.results, opened)
}

func duplicate(r history.Record) history.Record {
	return history.Record{Line: r.Line, Skip: history.DuplicateID, Problem: "an earlier record has the same id"}
}

func (b *backfillRun) tally(ctx context.Context, tx *store.Tx, importID int64, before map[string]store.Tally, results map[string]string, opened map[string]bool) error {
	changed := map[string]store.Tally{}
	for id, result := range results {
		old := before[id]
		if next := (store.Tally{Result: better(old.Result, result), Opened: old.Opened || opened[id]}); next != old {
			changed[id] = next
			b.result.count(old.Result, -1)
			b.result.count(next.Result, 1)
		}
	}
	return tx.PutTallies(ctx, importID, changed)
}

func (b *backfillRun) endImport(ctx context.Context, tx *store.Tx, importID int64) error {
	b.cursor.Imported = true
	return tx.EndImport(ctx, importID, []string{threadImported, threadUnchanged})
}

// githubOptions is how comments that GitHub itself hands us are read.
func (p *Pipeline) githubOptions() history.Options {
	return history.Options{Withholds: p.cfg.Privacy.Withholds, SkipStrangers: !p.cfg.GitHub.TrustStrangers}
}

func readComments(options history.Options, raw []json.RawMessage) []history.Record {
	records := make([]history.Record, len(raw))
	for i, comment := range raw {
		records[i] = options.Comment(comment)
	}
	return records
}

// learnComments stores people's review comments as they happen, in any order,
// and returns the findings that may need a vector. It passes over what a
// backfill would skip, and what bots write.
func (p *Pipeline) learnComments(ctx context.Context, tx *store.Tx, raw []json.RawMessage) (findingIDs []int64, err error) {
	options := p.githubOptions()
	options.SkipBots = true
	k, err := keep(ctx, tx, readComments(options, raw))
	return k.findingIDs, err
}

// learnThreads records resolutions and thumbs, and the outcomes that follow.
func (p *Pipeline) learnThreads(ctx context.Context, tx *store.Tx, states map[string]forge.ThreadState) error {
	_, err := keepStates(ctx, tx, states)
	return err
}

func keepStates(ctx context.Context, tx *store.Tx, states map[string]forge.ThreadState) (changed []string, err error) {
	signals := make(map[string]store.Signals, len(states))
	for id, state := range states {
		signals[id] = store.Signals{Resolved: state.Resolved, ThumbsUp: len(state.Up), ThumbsDown: len(state.Down)}
	}
	if changed, err = tx.SetSignals(ctx, signals); err != nil {
		return nil, err
	}
	return changed, tx.Rejudge(ctx, changed, outcome.Judge)
}

// forgetComment forgets a thread, or one reply and what was concluded from it.
func (p *Pipeline) forgetComment(ctx context.Context, tx *store.Tx, sourceID string) error {
	shortened, err := tx.ForgetComment(ctx, sourceID)
	if err != nil {
		return err
	}
	return tx.Rejudge(ctx, shortened, outcome.Judge)
}
