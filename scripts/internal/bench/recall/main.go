// Command recall measures backfill and recall on a large history, beside the
// usual design. scripts/bench runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"precedent/scripts/internal/gocode"
	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

type bench struct {
	binary   string
	corpus   workload.Corpus
	dense    *workload.DenseModel
	configs  map[string]string // by the embedder's name
	baseline bool
}

func main() { rig.Main("recall", run) }

func run(ctx context.Context, binary string, args []string) (err error) {
	b := &bench{binary: binary, dense: workload.NewDenseModel()}
	flags := flag.NewFlagSet("scripts/bench recall", flag.ExitOnError)
	sizeList := flags.String("sizes", "10000,100000", "the numbers of findings")
	embedderList := flags.String("embedders", "local,local-1536,dense-1536", "the embedders; dense-1536 stands in for a hosted model")
	flags.BoolVar(&b.baseline, "baseline", true, "also run the baseline")
	_ = flags.Parse(args) // exits by itself

	server := httptest.NewServer(b.dense)
	defer server.Close()
	const memory = "[embedding]\nenabled = true\n"
	b.configs = map[string]string{
		"local":      memory + "provider = 'local'\n",
		"local-1536": memory + "provider = 'local'\ndim = 1536\n",
		"dense-1536": workload.DenseConfig(server.URL),
	}
	embedders := strings.Split(*embedderList, ",")
	for _, name := range embedders {
		if b.configs[name] == "" {
			return fmt.Errorf("there is no embedder %q: choose from %s", name, flags.Lookup("embedders").DefValue)
		}
	}
	if b.corpus.Corpus, err = gocode.Load(); err != nil {
		return err
	}
	for text := range strings.SplitSeq(*sizeList, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < 5000 {
			return fmt.Errorf("the size %q is not a number from 5000 up", text)
		}
		if err := b.compare(ctx, size, embedders); err != nil {
			return err
		}
	}
	return nil
}

// compare prints a table for one size, a row at a time.
func (b *bench) compare(ctx context.Context, size int, embedders []string) (err error) {
	dir, err := os.MkdirTemp("", "precedent-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	history := filepath.Join(dir, "history.jsonl")
	if err := rig.WriteRows(history, size, func(n int) any { return b.corpus.Finding(n) }); err != nil {
		return err
	}

	const tenth = 100 * time.Millisecond
	const columns = "%-11s %-15s %-7s %-7s %-8s %-10s %-15s %-8s %-11s %-7s %s\n"
	fmt.Printf("\n%d findings in one repo, a diff of %d hunks\n", size, workload.Hunks)
	fmt.Printf(columns, "", "recall", "cpu", "memory", "repeats", "agreement", "vectors/s", "import", "with rules", "cpu", "memory")
	var base workload.Baseline
	if b.baseline {
		if base, err = b.corpus.MeasureBaseline(ctx, b.dense, size); err != nil {
			return err
		}
		fmt.Printf(columns, "baseline", base.Recall.Round(time.Millisecond), "", "", "", "", fmt.Sprintf("%.0f", base.RowsPerSecond), "", "", "", "")
	}
	for _, name := range embedders {
		m, err := b.measure(ctx, b.configs[name], history, size)
		if err != nil {
			return err
		}
		recall, rate := m.recall.Wall.Round(time.Millisecond).String(), fmt.Sprintf("%.0f", m.rowsPerSecond)
		if b.baseline {
			recall += fmt.Sprintf(" (%.0fx)", base.Recall.Seconds()/m.recall.Wall.Seconds())
			rate += fmt.Sprintf(" (%.1fx)", m.rowsPerSecond/base.RowsPerSecond)
		}
		fmt.Printf(columns, name, recall, m.recall.CPU.Round(time.Millisecond), megabytes(m.recall.PeakBytes),
			fmt.Sprintf("%d of %d", m.repeatsFound, workload.Repeats), fmt.Sprintf("%.3f", m.agreement), rate,
			m.imported.Round(tenth), m.backfill.Wall.Round(tenth), m.backfill.CPU.Round(tenth), megabytes(m.backfill.PeakBytes))
	}
	return nil
}

func megabytes(n int64) string { return fmt.Sprintf("%d MB", n/1e6) }
