// Command search measures indexing on River's source, and search beside
// ripgrep on the Go standard library's. scripts/bench runs it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"precedent/scripts/internal/rig"
)

// config is that of a user who has turned memory on.
const config = "[embedding]\nenabled = true\nprovider = 'local'\n"

const runs = 11

// queries pair what is asked of precedent with the words given to ripgrep.
var queries = []struct{ query, words string }{
	{"deadline exceeded", "deadline exceeded"},
	{"where is ParseDuration defined", "ParseDuration"},
	{"who calls ReadFull", "ReadFull"},
	{`http: invalid Host header "shop example"`, "invalid Host header"},
	{"how does the garbage collector scan stacks", "garbage collector scan stacks"},
}

func main() { rig.Main("search", run) }

func run(ctx context.Context, binary string, args []string) (err error) {
	if len(args) > 0 {
		return errors.New("run scripts/bench search, which takes no flags")
	}
	if _, err := exec.LookPath("rg"); err != nil {
		return errors.New("ripgrep (rg) is the baseline, and is not installed")
	}
	home, err := rig.New(ctx, binary, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	if _, err := home.Run(ctx, "db", "migrate"); err != nil {
		return err
	}
	fmt.Println("| Indexing | Files | Time | CPU | Peak memory |\n|---|---|---|---|---|")
	if err := indexRiver(ctx, home); err != nil {
		return err
	}
	goroot, err := askGo(ctx, "env", "GOROOT")
	if err != nil {
		return err
	}
	library := filepath.Join(goroot, "src")
	if err := index(ctx, home, "Go standard library", "bench/go", library); err != nil {
		return err
	}
	return compare(ctx, home, library)
}

func askGo(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "go", args...).Output()
	return strings.TrimSpace(string(out)), err
}

func indexRiver(ctx context.Context, home *rig.Home) error {
	module, err := askGo(ctx, "list", "-m", "-f", "{{.Dir}}", "github.com/riverqueue/river")
	if err != nil {
		return err
	}
	dir := home.Path("river")
	if err := os.CopyFS(dir, os.DirFS(module)); err != nil {
		return err
	}
	if err := index(ctx, home, "River", "bench/river", dir); err != nil {
		return err
	}
	// Its largest file that is not a test.
	edited := filepath.Join(dir, "client.go")
	source, err := os.ReadFile(edited)
	if err == nil {
		err = os.WriteFile(edited, append(source, "\nfunc addedByTheBenchmark() {}\n"...), 0o644)
	}
	if err != nil {
		return err
	}
	return index(ctx, home, "River, one file changed", "bench/river", dir)
}

func index(ctx context.Context, home *rig.Home, label, repo, dir string) error {
	ran, err := home.Run(ctx, "index", dir, "--repo", repo, "-o", "json")
	if err != nil {
		return err
	}
	var reply struct{ Data struct{ Added, Changed int } }
	if err := json.Unmarshal(ran.Stdout, &reply); err != nil {
		return err
	}
	fmt.Printf("| %s | %d | %.2f s | %.2f s | %d MB |\n",
		label, reply.Data.Added+reply.Data.Changed, ran.Wall.Seconds(), ran.CPU.Seconds(), ran.PeakBytes>>20)
	return nil
}

// compare has the two take turns, so that both meet the same load and caches.
// A search includes its check of the working tree.
func compare(ctx context.Context, home *rig.Home, library string) error {
	fmt.Printf("\nWhole commands, median of %d.\n\n| Query | precedent search | rg -i | Ratio | First result |\n|---|---|---|---|---|\n", runs)
	for _, q := range queries {
		var ours, theirs []time.Duration
		var ran rig.Ran
		for range runs {
			var err error
			if ran, err = home.Run(ctx, "search", "--repo", "bench/go", q.query); err != nil {
				return err
			}
			took, err := ripgrep(ctx, q.words, library)
			if err != nil {
				return err
			}
			ours, theirs = append(ours, ran.Wall), append(theirs, took)
		}
		first, _, _ := strings.Cut(string(ran.Stdout), " ")
		fmt.Printf("| %s | %d ms | %d ms | %.1f | %s |\n",
			q.query, median(ours).Milliseconds(), median(theirs).Milliseconds(), float64(median(theirs))/float64(median(ours)), first)
	}
	return nil
}

// ripgrep times a search for the words on one line, in order, which prints least.
func ripgrep(ctx context.Context, words, dir string) (time.Duration, error) {
	start := time.Now()
	_, err := exec.CommandContext(ctx, "rg", "--no-config", "-n", "-i", strings.ReplaceAll(words, " ", ".*"), dir).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil // no match
	}
	return time.Since(start), err
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
