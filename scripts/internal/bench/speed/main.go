// Command speed times backfill and recall beside an earlier commit. scripts/bench runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/scripts/internal/gocode"
	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

// firstRelease is the commit that is compared with, unless another is named.
const firstRelease = "faf2218"

type bench struct {
	// binaries are the earlier one, and then this checkout's.
	binaries [2]string
	corpus   workload.Corpus
	dense    *workload.DenseModel
	vectors  sync.Map // of the dense model, by text
	dir      string
}

func main() { rig.Main("speed", run) }

func run(ctx context.Context, binary string, args []string) (err error) {
	flags := flag.NewFlagSet("scripts/bench speed [FLAGS] [COMMIT]", flag.ExitOnError)
	earlier := flags.String("binary", "", "a ready `binary` to compare with, in place of building COMMIT, which is "+firstRelease+" by default")
	only := flags.String("only", "backfill,diff,history", "the comparisons to run")
	backfilled := flags.Int("backfill", 20_000, "the findings of each backfill")
	lines := flags.Int("diff", 50_000, "the lines of the large diff")
	remembered := flags.Int("history", 100_000, "the findings of the large history, from 5000 up")
	_ = flags.Parse(args) // exits by itself
	chosen := strings.Split(*only, ",")
	unknown := func(name string) bool { return name != "backfill" && name != "diff" && name != "history" }
	if flags.NArg() > 1 || slices.ContainsFunc(chosen, unknown) || *backfilled < 2000 || *lines < 1 || *remembered < 5000 {
		return errors.New("give at most one commit, after the flags, with -only from backfill,diff,history, -backfill from 2000 up and -history from 5000 up")
	}

	b := &bench{binaries: [2]string{*earlier, binary}, dense: workload.NewDenseModel()}
	if b.dir, err = os.MkdirTemp("", "precedent-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if *earlier == "" {
		b.binaries[0], err = b.build(ctx, append(flags.Args(), firstRelease)[0])
	} else {
		b.binaries[0], err = filepath.Abs(*earlier)
	}
	if err != nil {
		return err
	}
	if b.corpus.Corpus, err = gocode.Load(); err != nil {
		return err
	}

	fmt.Print("| Measure | Earlier | Now | Faster |\n|---|---|---|---|\n")
	if slices.Contains(chosen, "backfill") {
		err = b.compareBackfills(ctx, *backfilled)
	}
	if err == nil && slices.Contains(chosen, "diff") {
		err = b.compareLargeDiff(ctx, *lines)
	}
	if err == nil && slices.Contains(chosen, "history") {
		err = b.compareLargeHistory(ctx, *remembered)
	}
	return err
}

// build compiles a commit of this repository, and leaves the checkout alone.
func (b *bench) build(ctx context.Context, commit string) (string, error) {
	fmt.Fprintf(os.Stderr, "Building %s...\n", commit)
	archive, source, binary := filepath.Join(b.dir, "source.tar"), filepath.Join(b.dir, "source"), filepath.Join(b.dir, "earlier")
	if err := os.Mkdir(source, 0o700); err != nil {
		return "", err
	}
	for _, step := range [][]string{
		{"git", "archive", "--output", archive, commit},
		{"tar", "-x", "-f", archive, "-C", source},
		{"go", "build", "-C", source, "-o", binary, "./cmd/precedent"},
	} {
		if out, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", strings.Join(step, " "), err, out)
		}
	}
	return binary, nil
}

// history writes a file of so many findings.
func (b *bench) history(size int) (string, error) {
	path := filepath.Join(b.dir, "history.jsonl")
	return path, rig.WriteRows(path, size, func(n int) any { return b.corpus.Finding(n) })
}

func printTimes(measure string, earlier, now time.Duration) {
	fmt.Printf("| %s | %.3g s | %.3g s | %.1f× |\n", measure, earlier.Seconds(), now.Seconds(), earlier.Seconds()/now.Seconds())
}

// printEach prints a row that has no ratio.
func printEach[T any](measure string, runs [2]T, cell func(T) any) {
	fmt.Printf("| %s | %v | %v | |\n", measure, cell(runs[0]), cell(runs[1]))
}

func megabytes(r rig.Ran) any { return fmt.Sprintf("%d MB", r.PeakBytes/1e6) }

// thousands writes 50000 as 50,000.
func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
