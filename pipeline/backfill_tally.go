package pipeline

import (
	"context"
	"slices"

	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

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
	k, err := memory.Learn(ctx, tx, records)
	if err != nil {
		return err
	}
	return b.tally(ctx, tx, importID, before, k.Results, opened)
}

func duplicate(r history.Record) history.Record {
	return history.Record{Line: r.Line, Skip: history.DuplicateID, Problem: "an earlier record has the same id"}
}

func (b *backfillRun) tally(ctx context.Context, tx *store.Tx, importID int64, before map[string]store.Tally, results map[string]string, opened map[string]bool) error {
	changed := map[string]store.Tally{}
	for id, result := range results {
		old := before[id]
		if next := (store.Tally{Result: memory.MergeResult(old.Result, result), Opened: old.Opened || opened[id]}); next != old {
			changed[id] = next
			b.result.count(old.Result, -1)
			b.result.count(next.Result, 1)
		}
	}
	return tx.PutTallies(ctx, importID, changed)
}

func (b *backfillRun) endImport(ctx context.Context, tx *store.Tx, importID int64) error {
	b.cursor.Imported = true
	return tx.EndImport(ctx, importID, []string{memory.Imported, memory.Unchanged})
}

// githubOptions is how comments that GitHub itself hands us are read.
func (p *Pipeline) githubOptions() history.Options {
	return history.Options{Withholds: p.cfg.Privacy.Withholds, SkipStrangers: !p.cfg.GitHub.TrustStrangers}
}

// learnComments stores people's review comments as they happen, in any order,
// and returns the findings that may need a vector. It passes over what a
// backfill would skip, and what bots write.
func (p *Pipeline) learnComments(ctx context.Context, tx *store.Tx, comments []forge.Comment) (findingIDs []int64, err error) {
	options := p.githubOptions()
	options.SkipBots = true
	k, err := memory.Learn(ctx, tx, options.Comments(comments))
	return k.FindingIDs, err
}
