package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

func (b *bench) compareLargeDiff(ctx context.Context, lines int) error {
	const findings = 10_000
	diff, err := b.corpus.LargeChange(lines)
	if err != nil {
		return err
	}
	runs, err := b.recalls(ctx, findings, diff, 3)
	if err != nil {
		return err
	}
	printTimes("Recall on a diff of "+thousands(lines)+" lines, over "+thousands(findings)+" findings", runs[0].Wall, runs[1].Wall)
	printTimes("its CPU, without Postgres", runs[0].CPU, runs[1].CPU)
	printEach("peak memory", runs, megabytes)
	return nil
}

func (b *bench) compareLargeHistory(ctx context.Context, size int) error {
	diff, _, _ := b.corpus.Change()
	runs, err := b.recalls(ctx, size, diff, 15)
	if err != nil {
		return err
	}
	printTimes(fmt.Sprintf("Recall on %d hunks, over %s findings", workload.Hunks, thousands(size)), runs[0].Wall, runs[1].Wall)
	base, err := b.corpus.MeasureBaseline(ctx, b.dense, size)
	if err != nil {
		return err
	}
	printEach(fmt.Sprintf("times as fast as the exact baseline's %.3g s", base.Recall.Seconds()), runs, func(r rig.Ran) any {
		return fmt.Sprintf("%.0f×", base.Recall.Seconds()/r.Wall.Seconds())
	})
	return nil
}

// recalls has each binary import a history and recall on it. They take turns,
// after one run to warm the caches. The results are the runs of median time.
func (b *bench) recalls(ctx context.Context, size int, diff string, times int) (medians [2]rig.Ran, err error) {
	history, err := b.history(size)
	if err != nil {
		return medians, err
	}
	var homes [2]*rig.Home
	for i, binary := range b.binaries {
		if homes[i], err = rig.New(ctx, binary, "[embedding]\nenabled = true\nprovider = 'local'\n"); err != nil {
			return medians, err
		}
		defer func() { err = errors.Join(err, homes[i].Close()) }()
		if err := errors.Join(os.WriteFile(homes[i].Path("change.diff"), []byte(diff), 0o600), load(ctx, homes[i], history)); err != nil {
			return medians, err
		}
	}
	var runs [2][]rig.Ran
	for range 1 + times {
		for i, home := range homes {
			ran, err := home.Run(ctx, "recall", "--repo", workload.Repo, "--diff", "change.diff", "-o", "json")
			if err != nil {
				return medians, err
			}
			runs[i] = append(runs[i], ran)
		}
	}
	for i, all := range runs {
		slices.SortFunc(all[1:], func(a, b rig.Ran) int { return int(a.Wall - b.Wall) })
		medians[i] = all[1+times/2]
	}
	return medians, nil
}

func load(ctx context.Context, home *rig.Home, history string) error {
	if _, err := home.Run(ctx, "backfill", "--from", history); err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, home.DSN)
	if err != nil {
		return err
	}
	// As for the baseline, and as autovacuum would within minutes.
	_, err = conn.Exec(ctx, `VACUUM ANALYZE`)
	return errors.Join(err, conn.Close(ctx))
}
