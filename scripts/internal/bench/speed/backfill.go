package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

// terms are what a backfill meets.
type terms struct {
	limitAt int
	// ceiling is in tokens, and 0 for one that is never reached.
	ceiling int
}

// backfilled is how one backfill went.
type backfilled struct {
	*provider
	rig.Ran
	imported time.Duration
	// lost counts the texts that were paid for and have no stored vector.
	lost int
}

func (b *bench) compareBackfills(ctx context.Context, size int) error {
	history, err := b.history(size)
	if err != nil {
		return err
	}
	defer b.vectors.Clear()
	both := func(t terms) (runs [2]backfilled, err error) {
		for i := 0; i < len(runs) && err == nil; i++ {
			runs[i], err = b.backfill(ctx, b.binaries[i], history, size, t)
		}
		return runs, err
	}
	wasted := func(r backfilled) any { return r.paidTwice + r.lost }

	plain, err := both(terms{})
	if err != nil {
		return err
	}
	printTimes("Backfill of "+thousands(size)+" findings, at 200 ms a request: until all can be recalled", plain[0].imported, plain[1].imported)
	printTimes("the whole command", plain[0].Wall, plain[1].Wall)
	printEach("requests, and the most at once", plain, func(r backfilled) any { return fmt.Sprintf("%d, %d", r.requests, r.most) })
	printEach("peak memory", plain, func(r backfilled) any { return megabytes(r.Ran) })

	limited, err := both(terms{limitAt: plain[0].requests / 2})
	if err != nil {
		return err
	}
	printTimes("With 429s for 1 s, halfway: until all can be recalled", limited[0].imported, limited[1].imported)
	printTimes("the whole command", limited[0].Wall, limited[1].Wall)
	printEach("requests refused, and those of them over 200 ms after the first", limited, func(r backfilled) any { return fmt.Sprintf("%d, %d", r.refused, r.pressed) })
	printEach("requests at once on starting again", limited, func(r backfilled) any { return r.restart })
	printEach("texts paid for twice or not stored", limited, wasted)

	ceiling := plain[0].tokens / 3
	capped, err := both(terms{ceiling: ceiling})
	if err != nil {
		return err
	}
	printTimes("With a daily ceiling at a third of the cost: until it pauses", capped[0].Wall, capped[1].Wall)
	printEach("tokens billed, of "+thousands(ceiling), capped, func(r backfilled) any { return thousands(r.tokens) })
	printEach("texts paid for twice or not stored", capped, wasted)
	if capped[1].tokens > ceiling {
		return errors.New("the ceiling was passed")
	}
	return nil
}

func (b *bench) backfill(ctx context.Context, binary, history string, size int, t terms) (r backfilled, err error) {
	r.provider = &provider{vector: b.vector, limitAt: t.limitAt, answered: map[string]bool{}}
	server := httptest.NewServer(r.provider)
	defer server.Close()
	home, err := rig.New(ctx, binary, workload.DenseConfig(server.URL))
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	if err := os.WriteFile(home.Path("catalog.yaml"), workload.DenseCatalog(t.ceiling), 0o600); err != nil {
		return r, err
	}
	if _, err := home.Run(ctx, "db", "migrate"); err != nil {
		return r, err
	}
	conn, err := pgx.Connect(ctx, home.DSN)
	if err != nil {
		return r, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, `CHECKPOINT`); err != nil {
		return r, err
	}

	began := time.Now()
	r.Ran, err = home.Run(ctx, "backfill", "--from", history, "-o", "json")
	if paused := strings.Contains(string(r.Stdout), "spend.ceiling"); err != nil && !paused {
		return r, err
	} else if paused != (t.ceiling > 0) {
		return r, fmt.Errorf("with a ceiling of %d tokens, the backfill said:\n%.2000s", t.ceiling, r.Stdout)
	}
	var (
		vectors, texts int
		ended          time.Time
	)
	if err := conn.QueryRow(ctx, `
		SELECT count(*), count(DISTINCT quoted_code), (SELECT max(updated_at) FROM tasks WHERE kind = 'backfill')
		FROM finding_embeddings JOIN findings ON id = finding_id`).Scan(&vectors, &texts, &ended); err != nil {
		return r, err
	}
	if t.ceiling == 0 && vectors < size*99/100 {
		return r, fmt.Errorf("the backfill wrote %d vectors for %d findings:\n%.2000s", vectors, size, r.Stdout)
	}
	r.imported, r.lost = ended.Sub(began), len(r.answered)-texts
	return r, nil
}
