package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"precedent/internal/finding"
)

// Thread is an occurrence with all that is known of how it was received.
type Thread struct {
	finding.Occurrence
	Signals
	OutcomeSource OutcomeSource `json:"outcome_source"`
	// Own is set for a finding of one of precedent's own reviews.
	Own bool `json:"own"`
	// UpdatedAt is when its source last changed it, if the source says.
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	Replies   []Reply   `json:"replies"`
	// Trailing is the white space that followed the quoted code, which is stored trimmed.
	Trailing string `json:"trailing_space,omitempty"`
	// LeadAdded is set if the pull request added one of the few lines above the
	// flagged ones. Merged code that has those lines shows that it was merged.
	LeadAdded bool           `json:"lead_added,omitempty"`
	Sequel    finding.Sequel `json:"sequel,omitzero"`
	// Kind is empty until the thread has been judged.
	Kind finding.Kind `json:"kind,omitempty"`

	id, findingID int64
}

// Signals is what is known of a thread beside its words.
type Signals struct {
	Resolved bool `json:"resolved"`
	// Outdated is set once the commented code has changed.
	Outdated bool `json:"outdated"`
	// Applied is set once the suggested patch has been seen in the code.
	Applied    bool `json:"applied"`
	ThumbsUp   int  `json:"thumbs_up"`
	ThumbsDown int  `json:"thumbs_down"`
}

// OutcomeSource says who decided an outcome.
type OutcomeSource string

// The sources. None is overwritten by one that is listed before it.
const (
	FromThread OutcomeSource = "thread"    // worked out from replies and signals
	Stated     OutcomeSource = "stated"    // given in an imported file
	Corrected  OutcomeSource = "corrected" // set by a person
)

const threadColumns = `
	o.id, o.finding_id, o.source_id, o.pr, o.line, o.end_line, o.severity, o.title, o.rationale, o.suggested_patch,
	o.author, o.url, o.outcome, o.outcome_note, o.outcome_source, o.own, o.resolved, o.outdated, o.applied,
	o.thumbs_up, o.thumbs_down, o.created_at, o.updated_at, f.fingerprint, f.path, f.category, f.quoted_code, f.context,
	o.trailing_space, o.lead_added, o.fate, o.fix, o.merged, o.kind`

// scanThread reads threadColumns, and then any more.
func scanThread(row pgx.CollectableRow, more ...any) (t Thread, err error) {
	var created, updated pgtype.Timestamptz
	err = row.Scan(append([]any{
		&t.id, &t.findingID, &t.SourceID, &t.PR, &t.Line, &t.EndLine, &t.Severity, &t.Title, &t.Rationale, &t.SuggestedPatch,
		&t.Author, &t.URL, &t.Outcome, &t.OutcomeNote, &t.OutcomeSource, &t.Own, &t.Resolved, &t.Outdated, &t.Applied,
		&t.ThumbsUp, &t.ThumbsDown, &created, &updated, &t.Fingerprint, &t.File, &t.Category, &t.QuotedCode, &t.Context,
		&t.Trailing, &t.LeadAdded, &t.Sequel.Fate, &t.Sequel.Fix, &t.Sequel.Merged, &t.Kind,
	}, more...)...)
	t.CreatedAt, t.UpdatedAt = created.Time.UTC(), updated.Time.UTC()
	return t, err
}

// PullOccurrences returns what was raised on a pull request, oldest first.
func (s *Store) PullOccurrences(ctx context.Context, repo Repo, pr int) ([]finding.Occurrence, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+threadColumns+` FROM occurrences o JOIN findings f ON f.id = o.finding_id
		WHERE o.repo_id = $1 AND o.pr = $2 AND o.pr > 0 ORDER BY o.id`, repo.ID, pr)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (finding.Occurrence, error) {
		t, err := scanThread(row)
		return t.Occurrence, err
	})
}

// Threads returns those of the threads that are stored, by source id and
// without their replies. They cannot change until the transaction ends.
func (t *Tx) Threads(ctx context.Context, sourceIDs []string) (map[string]Thread, error) {
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	// LIMIT keeps each look-up on its index. During a first import the
	// planner's statistics say that the repo is empty, and a scan looks cheap.
	rows, _ := t.tx.Query(ctx, `
		SELECT `+threadColumns+` FROM unnest($2::text[]) wanted,
			LATERAL (SELECT * FROM occurrences WHERE repo_id = $1 AND source_id = wanted LIMIT 1) o,
			LATERAL (SELECT * FROM findings WHERE id = o.finding_id LIMIT 1) f`, t.Repo.ID, sourceIDs)
	defer rows.Close()
	threads := map[string]Thread{}
	for rows.Next() {
		thread, err := scanThread(rows)
		if err != nil {
			return nil, err
		}
		threads[thread.SourceID] = thread
	}
	return threads, rows.Err()
}

const lockThreads int32 = 0x70726510

// lockThreads makes the writers of a repo's threads take turns. Then a reply
// and its first comment cannot miss each other, a finding cannot be deleted as
// unused while another raises it, and two batches cannot deadlock.
func (t *Tx) lockThreads(ctx context.Context) error {
	_, err := t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockThreads, int32(t.Repo.ID))
	return err
}

// timeOrNull stores the zero time as NULL.
func timeOrNull(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}

// storedTime is t as it will be read back.
func storedTime(t time.Time) time.Time { return t.Truncate(time.Microsecond).UTC() }

// pluck returns one field of each item, as a column for unnest.
func pluck[T, F any](items []T, field func(T) F) []F {
	column := make([]F, len(items))
	for i, item := range items {
		column[i] = field(item)
	}
	return column
}
