package store

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/pgvector/pgvector-go"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// Memory is the recallable findings of one repo in one model's space. It keeps
// nothing between calls, so each sees every commit that came before it.
type Memory struct {
	store     *Store
	repo      Repo
	model     string
	excludePR int
	hidden    map[int64]bool // findings raised on excludePR alone
}

// Memory returns what the repo remembers, leaving out what was said on the pull
// request excludePR, unless that is 0.
func (s *Store) Memory(ctx context.Context, repo Repo, model string, excludePR int) (*Memory, error) {
	m := &Memory{store: s, repo: repo, model: model, excludePR: excludePR, hidden: map[int64]bool{}}
	if excludePR == 0 {
		return m, nil
	}
	var id int64
	rows, _ := s.pool.Query(ctx, `
		SELECT finding_id FROM occurrences own
		WHERE repo_id = $1 AND pr = $2
		  AND NOT EXISTS (SELECT FROM occurrences WHERE finding_id = own.finding_id AND pr <> $2 OFFSET 0)`,
		replan, repo.ID, excludePR)
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		m.hidden[id] = true
		return nil
	})
	return m, err
}

// Terms calls visit with the Terms of each finding, valid only during the call.
func (m *Memory) Terms(ctx context.Context, visit func(findingID int64, terms []byte)) error {
	return m.scan(ctx, "packed_terms", visit)
}

// Signs calls visit with the Signs of each finding, valid only during the call.
func (m *Memory) Signs(ctx context.Context, visit func(findingID int64, signs []byte)) error {
	return m.scan(ctx, "packed_signs", visit)
}

func (m *Memory) scan(ctx context.Context, column string, visit func(int64, []byte)) error {
	rows, _ := m.store.pool.Query(ctx, `
		SELECT `+column+` FROM recall_blocks WHERE repo = $1 AND model = $2 ORDER BY block`,
		replan, m.repo.Name, m.model)
	// The sketches are read where they arrive, with no copy.
	var packed pgtype.DriverBytes
	_, err := pgx.ForEachRow(rows, []any{&packed}, func() error {
		// An array in binary form is a header with its size, then each element behind its length.
		const headerLen, sizeAt, idLen = 20, 12, 4 + 8
		ids := packed[headerLen:][:idLen*binary.BigEndian.Uint32(packed[sizeAt:])]
		for rest := packed[2*headerLen+len(ids):]; len(ids) > 0; ids = ids[idLen:] {
			id, end := int64(binary.BigEndian.Uint64(ids[4:])), 4+binary.BigEndian.Uint32(rest)
			if !m.hidden[id] {
				visit(id, rest[4:end])
			}
			rest = rest[end:]
		}
		return nil
	})
	return err
}

// Neighbour is a finding and the cosine between its vector and another.
type Neighbour struct {
	FindingID int64
	Cosine    float64
}

// Nearest returns, for each unit vector, the k findings of its shortlist that
// are nearest to it, nearest first.
func (m *Memory) Nearest(ctx context.Context, vectors [][]float32, shortlists [][]int64, k int) ([][]Neighbour, error) {
	var (
		queries    []pgvector.HalfVector
		asked      []int
		ids        []int64
		from, to   []int32
		neighbours = make([][]Neighbour, len(vectors))
	)
	for i, v := range vectors {
		if len(shortlists[i]) == 0 {
			continue
		}
		asked = append(asked, i)
		queries, from = append(queries, pgvector.NewHalfVector(v)), append(from, int32(len(ids)+1))
		ids = append(ids, shortlists[i]...)
		to = append(to, int32(len(ids)))
	}
	// Between unit vectors the inner product is the cosine, and it is never NaN.
	rows, _ := m.store.pool.Query(ctx, `
		SELECT q.n - 1, near.finding_id, -near.distance
		FROM unnest($1::halfvec[], $2::int[], $3::int[]) WITH ORDINALITY AS q (vector, first, last, n),
		LATERAL (
			SELECT finding_id, embedding <#> q.vector AS distance FROM finding_embeddings
			WHERE finding_id = ANY (($4::bigint[])[q.first:q.last]) AND model = $5
			ORDER BY distance, finding_id LIMIT $6) near
		ORDER BY q.n, near.distance, near.finding_id`, replan, queries, from, to, ids, m.model, k)
	var (
		query int
		near  Neighbour
	)
	_, err := pgx.ForEachRow(rows, []any{&query, &near.FindingID, &near.Cosine}, func() error {
		neighbours[asked[query]] = append(neighbours[asked[query]], near)
		return nil
	})
	return neighbours, err
}

// Remembered is a finding with the times that it was raised, newest first.
type Remembered struct {
	Finding
	Raised []Raised
	// Times counts the occurrences. Raised may hold only the newest.
	Times int
}

// Raised is as much of an occurrence as ranking needs.
type Raised struct {
	OccurrenceID int64
	PR           int
	CreatedAt    time.Time
	Outcome      finding.Outcome
	// Opening is the start of the rationale.
	Opening scrub.Text

	SourceID string
	// Kind is empty if the thread has yet to be judged.
	Kind finding.Kind
	// Corrected is set if a person gave the outcome. Note is the reason for a dismissal.
	Corrected      bool
	Note           scrub.Text
	Line, EndLine  int
	SuggestedPatch scrub.Text
	Trailing       string
	Sequel         finding.Sequel
	// Idiom is set if the merged code has many lines like the last flagged one.
	Idiom bool
	// Distilled is set if a model gave the Kind.
	Distilled bool
}

// Findings returns those of the findings that still exist. It leaves out those that
// a rule made: while it is in use it speaks for itself, and afterwards it is not wanted.
func (m *Memory) Findings(ctx context.Context, ids []int64) ([]Remembered, error) {
	const mostRaised, openingLen = 20, 1000
	rows, _ := m.store.pool.Query(ctx, `
		SELECT f.id, f.fingerprint, f.path, f.category, f.quoted_code, f.context, o.*
		FROM findings f, LATERAL (
			SELECT o.id, o.pr, o.created_at, o.outcome, left(o.rationale, $5), count(*) OVER (), o.source_id, o.kind,
				o.outcome_source = 'corrected', CASE WHEN o.outcome = 'dismissed' THEN o.outcome_note ELSE '' END,
				o.line, o.end_line, o.suggested_patch, o.trailing_space, o.fate, o.fix, o.idiom,
				EXISTS (SELECT FROM verdicts WHERE occurrence_id = o.id AND kind = o.kind OFFSET 0)
			FROM occurrences o WHERE o.finding_id = f.id AND ($1 = 0 OR o.pr <> $1) AND NOT (o.own AND starts_with(f.category, $6))
			ORDER BY o.created_at DESC NULLS LAST, o.id DESC LIMIT $4) o
		WHERE f.id = ANY ($3) AND f.repo_id + 0 = $2
		ORDER BY f.id, o.created_at DESC NULLS LAST, o.id DESC`,
		replan, m.excludePR, m.repo.ID, ids, mostRaised, openingLen, finding.RuleCategory(""))
	var (
		all []Remembered
		f   Remembered
		o   Raised
	)
	_, err := pgx.ForEachRow(rows, []any{
		&f.ID, &f.Fingerprint, &f.Path, &f.Category, &f.QuotedCode, &f.Context,
		&o.OccurrenceID, &o.PR, (*zeronull.Timestamptz)(&o.CreatedAt), &o.Outcome, &o.Opening, &f.Times, &o.SourceID, &o.Kind,
		&o.Corrected, &o.Note, &o.Line, &o.EndLine, &o.SuggestedPatch, &o.Trailing, &o.Sequel.Fate, &o.Sequel.Fix, &o.Idiom, &o.Distilled,
	}, func() error {
		if len(all) == 0 || all[len(all)-1].ID != f.ID {
			all = append(all, f)
		}
		last := &all[len(all)-1]
		last.Raised = append(last.Raised, o)
		return nil
	})
	return all, err
}

// PrecedentsByID returns those of the occurrences that still exist, in the
// order given and without their Match.
func (s *Store) PrecedentsByID(ctx context.Context, repo Repo, occurrenceIDs []int64) ([]finding.Precedent, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT o.id, o.source_id, o.url, o.pr, o.author, o.created_at, f.path, f.fingerprint, f.quoted_code,
		       o.rationale, o.outcome, o.outcome_note
		FROM unnest($2::bigint[]) WITH ORDINALITY AS wanted (id, n)
		JOIN occurrences o USING (id) JOIN findings f ON f.id = o.finding_id
		WHERE o.repo_id + 0 = $1 ORDER BY wanted.n`, replan, repo.ID, occurrenceIDs)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (p finding.Precedent, err error) {
		err = row.Scan(&p.OccurrenceID, &p.SourceID, &p.URL, &p.PR, &p.Author, (*zeronull.Timestamptz)(&p.CreatedAt),
			&p.File, &p.Fingerprint, &p.QuotedCode, &p.Rationale, &p.Outcome, &p.OutcomeNote)
		p.CreatedAt = p.CreatedAt.UTC()
		return p, err
	})
}
