package store

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"precedent/internal/finding"
)

// Change is what a write did to one thread or reply.
type Change int

// The changes.
const (
	Barred Change = iota // a tombstone forbids it
	Unchanged
	Updated
	Added
)

// Put reports a write, input by input.
type Put struct {
	FindingIDs []int64 // 0 where a tombstone forbids it
	Changes    []Change
}

// Count returns how many inputs met the change.
func (p Put) Count(change Change) (n int) {
	for _, c := range p.Changes {
		if c == change {
			n++
		}
	}
	return n
}

// PutOccurrences stores findings of precedent's own reviews. Importing the
// comments that they were posted as never overwrites them.
func (t *Tx) PutOccurrences(ctx context.Context, occurrences []finding.Occurrence) (Put, error) {
	return t.PutThreads(ctx, pluck(occurrences, func(o finding.Occurrence) Thread { return Thread{Occurrence: o, Own: true} }))
}

// PutThreads adds or updates threads by their source ids, and leaves their
// Replies to PutReplies. It takes a few statements, however many there are.
func (t *Tx) PutThreads(ctx context.Context, threads []Thread) (Put, error) {
	ids := pluck(threads, func(t Thread) string { return t.SourceID })
	current, err := t.Threads(ctx, ids)
	if err != nil {
		return Put{}, err
	}
	tombstones, err := t.tombstones(ctx, ids)
	if err != nil {
		return Put{}, err
	}
	put := Put{FindingIDs: make([]int64, len(threads)), Changes: make([]Change, len(threads))}
	var dirty []string
	var left []int64 // findings that a thread has moved away from
	seen := map[string]bool{}
	for i, next := range threads {
		next.DropReplies(func(r Reply) bool { return tombstones.forbid(r.Author, r.CreatedAt) })
		next = next.normalised()
		if tombstones.forbid(next.Author, next.CreatedAt, next.SourceID) {
			continue
		}
		put.Changes[i] = Added
		if old, ok := current[next.SourceID]; ok {
			if next = old.updatedBy(next); next.same(old) {
				put.Changes[i] = Unchanged
				continue
			}
			put.Changes[i] = Updated
			if next.findingID != old.findingID {
				left = append(left, old.findingID)
			}
		}
		current[next.SourceID] = next
		if !seen[next.SourceID] {
			seen[next.SourceID], dirty = true, append(dirty, next.SourceID)
		}
	}
	changed := pluck(dirty, func(id string) Thread { return current[id] })
	if err := t.writeThreads(ctx, changed); err != nil {
		return Put{}, err
	}
	for _, thread := range changed {
		current[thread.SourceID] = thread
	}
	for i, id := range ids {
		if put.Changes[i] != Barred {
			put.FindingIDs[i] = current[id].findingID
		}
	}
	return put, t.deleteUnusedFindings(ctx, left)
}

// normalised fills in the defaults, so that a thread equals its stored self.
func (t Thread) normalised() Thread {
	t.id, t.findingID, t.Replies = 0, 0, nil
	t.Precedents, t.Rules = finding.IDs{}, finding.IDs{}
	t.Category = cmp.Or(t.Category, finding.DefaultCategory)
	if t.Fingerprint == "" {
		t.Fingerprint = finding.Fingerprint(t.File, t.Category, t.QuotedCode)
	}
	t.CreatedAt, t.UpdatedAt = storedTime(t.CreatedAt), storedTime(t.UpdatedAt)
	t.Outcome = cmp.Or(t.Outcome, finding.Unknown)
	if t.OutcomeSource == "" && t.Outcome != finding.Unknown {
		t.OutcomeSource = Stated
	}
	t.OutcomeSource = cmp.Or(t.OutcomeSource, FromThread)
	return t
}

// updatedBy returns the thread as a new copy of it leaves it. The copy may be
// stale, and may know less: one source has the words, another the signals.
func (t Thread) updatedBy(next Thread) Thread {
	switch {
	case !next.UpdatedAt.IsZero() && next.UpdatedAt.Before(t.UpdatedAt):
		return t
	case t.Own && !next.Own:
		next.Finding, next.Own, next.UpdatedAt = t.Finding, true, t.UpdatedAt
		next.PR, next.URL, next.Author = t.PR, t.URL, t.Author
	}
	next.id = t.id
	if next.Fingerprint == t.Fingerprint {
		// A finding keeps the code that it was first seen with, as its vector does.
		next.findingID, next.QuotedCode, next.Context = t.findingID, t.QuotedCode, t.Context
	}
	if next.CreatedAt.IsZero() || t.Own && !t.CreatedAt.IsZero() {
		next.CreatedAt = t.CreatedAt
	}
	if next.UpdatedAt.IsZero() {
		next.UpdatedAt = t.UpdatedAt
	}
	if next.OutcomeSource == FromThread || next.OutcomeSource == Stated && t.OutcomeSource == Corrected {
		next.Outcome, next.OutcomeNote, next.OutcomeSource = t.Outcome, t.OutcomeNote, t.OutcomeSource
	}
	next.Resolved, next.Outdated, next.Applied = next.Resolved || t.Resolved, next.Outdated || t.Outdated, next.Applied || t.Applied
	if next.Sequel.Fate == "" || t.Sequel.Merged && !next.Sequel.Merged {
		next.Sequel = t.Sequel
	}
	next.Trailing, next.LeadAdded = cmp.Or(next.Trailing, t.Trailing), next.LeadAdded || t.LeadAdded
	if next.ThumbsUp+next.ThumbsDown == 0 {
		next.ThumbsUp, next.ThumbsDown = t.ThumbsUp, t.ThumbsDown
	}
	return next
}

// same compares with ==, which is right for times that have been through storedTime.
func (t Thread) same(other Thread) bool {
	return t.Occurrence == other.Occurrence && t.Signals == other.Signals && t.Sequel == other.Sequel &&
		t.Trailing == other.Trailing && t.LeadAdded == other.LeadAdded &&
		t.OutcomeSource == other.OutcomeSource && t.Own == other.Own && t.UpdatedAt.Equal(other.UpdatedAt)
}

var occurrenceColumns = []string{
	"repo_id", "finding_id", "source_id", "pr", "line", "end_line", "severity", "title", "rationale", "suggested_patch",
	"author", "url", "outcome", "outcome_note", "outcome_source", "own", "resolved", "outdated", "applied",
	"thumbs_up", "thumbs_down", "created_at", "updated_at", "trailing_space", "lead_added", "fate", "fix", "merged",
}

var updateOccurrence = `UPDATE occurrences SET (` + strings.Join(occurrenceColumns, ", ") + `, judge) =
	($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23,
	$24, $25, $26, $27, $28, 0) WHERE id = $29`

// writeThreads sets each thread's findingID, and stores it.
func (t *Tx) writeThreads(ctx context.Context, threads []Thread) error {
	if len(threads) == 0 {
		return nil
	}
	findingIDs, err := t.putFindings(ctx, threads)
	if err != nil {
		return err
	}
	var added [][]any
	var updates pgx.Batch
	for i := range threads {
		o := &threads[i]
		o.findingID = findingIDs[o.Fingerprint]
		row := []any{
			t.Repo.ID, o.findingID, o.SourceID, o.PR, o.Line, o.EndLine, string(o.Severity), o.Title.String(), o.Rationale.String(),
			o.SuggestedPatch.String(), o.Author, o.URL, string(o.Outcome), o.OutcomeNote.String(), string(o.OutcomeSource), o.Own,
			o.Resolved, o.Outdated, o.Applied, o.ThumbsUp, o.ThumbsDown, timeOrNull(o.CreatedAt), timeOrNull(o.UpdatedAt),
			o.Trailing, o.LeadAdded, string(o.Sequel.Fate), o.Sequel.Fix.String(), o.Sequel.Merged,
		}
		if o.id == 0 {
			added = append(added, row)
		} else {
			updates.Queue(updateOccurrence, append(row, o.id)...)
		}
	}
	if _, err := t.tx.CopyFrom(ctx, pgx.Identifier{"occurrences"}, occurrenceColumns, pgx.CopyFromRows(added)); err != nil {
		return err
	}
	return t.tx.SendBatch(ctx, &updates).Close()
}

// putFindings adds the threads' findings that are new, and returns the ids of
// them all by fingerprint.
func (t *Tx) putFindings(ctx context.Context, threads []Thread) (map[string]int64, error) {
	// The outer SELECT does not see what the INSERT adds, so no id comes twice.
	// OFFSET keeps the planner from scanning the repo, which it may think empty.
	rows, _ := t.tx.Query(ctx, `
		WITH added AS (
			INSERT INTO findings (repo_id, fingerprint, path, category, quoted_code, context)
			SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
			ON CONFLICT DO NOTHING RETURNING fingerprint, id)
		SELECT fingerprint, id FROM added
		UNION ALL
		SELECT wanted, f.id FROM unnest($2::text[]) wanted,
			LATERAL (SELECT id, repo_id FROM findings WHERE fingerprint = wanted OFFSET 0) f
		WHERE f.repo_id = $1`, t.Repo.ID,
		pluck(threads, func(t Thread) string { return t.Fingerprint }),
		pluck(threads, func(t Thread) string { return t.File }),
		pluck(threads, func(t Thread) string { return t.Category }),
		pluck(threads, func(t Thread) string { return t.QuotedCode.String() }),
		pluck(threads, func(t Thread) string { return t.Context.String() }))
	ids := make(map[string]int64, len(threads))
	var fingerprint string
	var id int64
	_, err := pgx.ForEachRow(rows, []any{&fingerprint, &id}, func() error {
		ids[fingerprint] = id
		return nil
	})
	return ids, err
}

// deleteUnusedFindings deletes those of the findings that nobody raises any
// more. Their vectors go with them.
func (t *Tx) deleteUnusedFindings(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := t.tx.Exec(ctx, `
		DELETE FROM findings f WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM occurrences WHERE finding_id = f.id)`,
		ids)
	return err
}
