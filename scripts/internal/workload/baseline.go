package workload

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"precedent/scripts/internal/rig"
)

// Baseline is the usual design: vector(1536) rows, one upsert for each, and one
// exact cosine query for each hunk. Only its SQL is timed.
type Baseline struct {
	RowsPerSecond float64
	Recall        time.Duration
}

// MeasureBaseline loads so many findings, and searches them for the hunks of Change.
func (c Corpus) MeasureBaseline(ctx context.Context, dense *DenseModel, size int) (result Baseline, err error) {
	home, err := rig.New(ctx, "", "")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	conn, err := pgx.Connect(ctx, home.DSN)
	if err != nil {
		return result, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, `
		CREATE EXTENSION IF NOT EXISTS vector;
		CREATE TABLE baseline (repo text, fingerprint text, model text, embedding vector(1536), PRIMARY KEY (repo, fingerprint, model))`,
	); err != nil {
		return result, err
	}
	if err := pgxvector.RegisterTypes(ctx, conn); err != nil {
		return result, err
	}
	values := func(n int) ([]any, error) {
		return []any{Repo, strconv.Itoa(n), "dense", pgvector.NewVector(dense.vector(c.Finding(n).QuotedCode))}, nil
	}

	// The rate is taken from the last rows. The others need only be there.
	timed := min(size, 5000)
	columns := []string{"repo", "fingerprint", "model", "embedding"}
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{"baseline"}, columns, pgx.CopyFromSlice(size-timed, values)); err != nil {
		return result, err
	}
	if _, err := conn.Exec(ctx, `CHECKPOINT`); err != nil {
		return result, err
	}
	var writing time.Duration
	for n := size - timed; n < size; n++ {
		args, _ := values(n)
		start := time.Now()
		if _, err := conn.Exec(ctx, `
			INSERT INTO baseline VALUES ($1, $2, $3, $4)
			ON CONFLICT (repo, fingerprint, model) DO UPDATE SET embedding = excluded.embedding`, args...); err != nil {
			return result, err
		}
		writing += time.Since(start)
	}
	result.RowsPerSecond = float64(timed) / writing.Seconds()

	if _, err := conn.Exec(ctx, `VACUUM ANALYZE baseline`); err != nil {
		return result, err
	}
	_, added, _ := c.Change()
	for i, text := range append(added[:1:1], added...) {
		vector, start := pgvector.NewVector(dense.vector(text)), time.Now()
		if _, err := conn.Exec(ctx, `
			SELECT fingerprint FROM baseline WHERE repo = $1 AND model = 'dense' ORDER BY embedding <=> $2 LIMIT 5`,
			Repo, vector); err != nil {
			return result, err
		}
		if i > 0 { // the first warms the cache
			result.Recall += time.Since(start)
		}
	}
	return result, nil
}
