package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

// measured is how precedent did with one embedder on one history.
type measured struct {
	backfill, recall rig.Ran
	imported         time.Duration
	rowsPerSecond    float64
	repeatsFound     int
	agreement        float64
}

type precedent struct {
	Fingerprint string `json:"fingerprint"`
	QuotedCode  string `json:"quoted_code"`
	TimesRaised int    `json:"times_raised"`
}

func (b *bench) measure(ctx context.Context, config, history string, size int) (m measured, err error) {
	home, err := rig.New(ctx, b.binary, config)
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	home.Env = append(home.Env, "BENCH_KEY=none", "PRECEDENT_EMBED_API_KEY=none")
	diff, _, repeated := b.corpus.Change()
	if err := errors.Join(
		os.WriteFile(home.Path("catalog.yaml"), workload.DenseCatalog(0), 0o600),
		os.WriteFile(home.Path("change.diff"), []byte(diff), 0o600),
	); err != nil {
		return m, err
	}
	if _, err := home.Run(ctx, "db", "migrate"); err != nil {
		return m, err
	}
	conn, err := pgx.Connect(ctx, home.DSN)
	if err != nil {
		return m, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := pgxvector.RegisterTypes(ctx, conn); err != nil {
		return m, err
	}
	if err := m.backfillFrom(ctx, home, conn, history, size); err != nil {
		return m, err
	}

	// As for the baseline, and as autovacuum would within minutes.
	if _, err := conn.Exec(ctx, `VACUUM ANALYZE`); err != nil {
		return m, err
	}
	if m.recall, err = home.Median(ctx, 9, "recall", "--repo", workload.Repo, "--diff", "change.diff", "-o", "json"); err != nil {
		return m, err
	}
	// The made-up comments name no flaw, so a person need not be shown a repeat. It must still be a candidate.
	all, err := home.Run(ctx, "recall", "--repo", workload.Repo, "--diff", "change.diff", "--all", "-o", "json")
	if err != nil {
		return m, err
	}
	var reply struct {
		Data struct{ Precedents []precedent }
	}
	if err := json.Unmarshal(all.Stdout, &reply); err != nil {
		return m, err
	}
	for _, code := range repeated {
		if slices.ContainsFunc(reply.Data.Precedents, func(p precedent) bool {
			return strings.TrimSpace(p.QuotedCode) == strings.TrimSpace(code)
		}) {
			m.repeatsFound++
		}
	}
	m.agreement, err = b.agreement(ctx, home, conn)
	return m, err
}

// backfillFrom times the whole command, which goes on to learn rules, and the import
// alone. The rate is from the first vectors to the import's end, so it covers
// reading, embedding and sketching as well as writing.
func (m *measured) backfillFrom(ctx context.Context, home *rig.Home, conn *pgx.Conn, history string, size int) (err error) {
	if _, err := conn.Exec(ctx, `CHECKPOINT`); err != nil {
		return err
	}
	var runErr error
	began, done := time.Now(), make(chan struct{})
	go func() {
		defer close(done)
		m.backfill, runErr = home.Run(ctx, "backfill", "--from", history)
	}()
	var early, total int
	var started, ended time.Time
	for running := true; running && early == 0 && err == nil; started = time.Now() {
		select {
		case <-done:
			running = false
		case <-time.After(20 * time.Millisecond):
			err = conn.QueryRow(ctx, `SELECT count(*) FROM finding_embeddings`).Scan(&early)
		}
	}
	<-done
	const outcome = `SELECT (SELECT count(*) FROM finding_embeddings), max(updated_at) FROM tasks WHERE kind = 'backfill'`
	if err := errors.Join(runErr, err, conn.QueryRow(ctx, outcome).Scan(&total, &ended)); err != nil {
		return err
	}
	if total < size*99/100 {
		return fmt.Errorf("the backfill wrote %d vectors for %d findings:\n%s", total, size, m.backfill.Stdout)
	}
	m.imported, m.rowsPerSecond = ended.Sub(began), max(float64(total-early)/ended.Sub(started).Seconds(), 0)
	return nil
}
