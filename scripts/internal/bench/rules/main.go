// Command rules measures learning from a large history with no model, and what
// the rules add to a recall. scripts/bench runs it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/scripts/internal/gocode"
	"precedent/scripts/internal/rig"
)

const (
	repo   = "bench/go"
	config = "[embedding]\nenabled = true\nprovider = 'local'\n"

	mostTime  = 5 * time.Minute
	mostBytes = 1e9
	// mostAdded is the share that rules may add to a recall.
	mostAdded = 0.2
)

func main() { rig.Main("rules", run) }

func run(ctx context.Context, binary string, args []string) error {
	flags := flag.NewFlagSet("scripts/bench rules", flag.ExitOnError)
	sizeList := flags.String("sizes", "25000,100000", "the numbers of threads")
	_ = flags.Parse(args) // exits by itself
	corpus, err := gocode.Load()
	if err != nil {
		return err
	}
	h := newHistory(corpus)
	var misses error
	for text := range strings.SplitSeq(*sizeList, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < 5000 {
			return fmt.Errorf("the size %q is not a number from 5000 up", text)
		}
		m, err := measure(ctx, binary, h, size)
		if err != nil {
			return err
		}
		misses = errors.Join(misses, m.report(size))
	}
	return misses
}

type measured struct {
	learning, again rig.Ran
	rules           []rule
	// with and without are the same recall, with the rules in use and with none.
	with, without cost
}

type rule struct{ Pattern string }

type cost struct{ wall, cpu time.Duration }

// report prints the figures, and returns the targets that they miss.
func (m measured) report(size int) (misses error) {
	const tenth = 100 * time.Millisecond
	fmt.Printf("\n%d threads\n", size)
	for i, ran := range []rig.Ran{m.learning, m.again} {
		fmt.Printf("%s: %s, %s of CPU, %d MB\n", []string{"learning", "learning again"}[i], ran.Wall.Round(tenth), ran.CPU.Round(tenth), ran.PeakBytes/1e6)
	}
	patterns := slices.DeleteFunc(slices.Clone(m.rules), func(r rule) bool { return r.Pattern == "" })
	fmt.Printf("%d rules, %d with a pattern; they catch %d of the %d commonest helpers\n", len(m.rules), len(patterns), caught(patterns), commonest)
	added := m.with.cpu.Seconds()/m.without.cpu.Seconds() - 1
	fmt.Printf("recall without them: %d ms, %d ms of CPU\n", m.without.wall.Milliseconds(), m.without.cpu.Milliseconds())
	fmt.Printf("recall with them: %d ms (%+.0f%%), %d ms of CPU (%+.0f%%)\n",
		m.with.wall.Milliseconds(), 100*(m.with.wall.Seconds()/m.without.wall.Seconds()-1), m.with.cpu.Milliseconds(), 100*added)
	if size <= 100_000 && (m.learning.Wall > mostTime || m.learning.PeakBytes > mostBytes) {
		misses = fmt.Errorf("learning from %d threads took over %s or 1 GB", size, mostTime)
	}
	if added > mostAdded {
		misses = errors.Join(misses, fmt.Errorf("with %d threads, the rules add over a fifth to a recall", size))
	}
	return misses
}

const commonest = 100

// caught shows that the time went into real work: it counts the planted points that some pattern finds.
func caught(rules []rule) (n int) {
	for point := range commonest {
		unwanted, _ := helper(point)
		if slices.ContainsFunc(rules, func(r rule) bool { return regexp.MustCompile(r.Pattern).MatchString(unwanted + "(pending)") }) {
			n++
		}
	}
	return n
}

func measure(ctx context.Context, binary string, h *history, size int) (m measured, err error) {
	home, err := rig.New(ctx, binary, config)
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	conn, err := pgx.Connect(ctx, home.DSN)
	if err != nil {
		return m, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := fill(ctx, home, conn, h, size); err != nil {
		return m, err
	}
	for _, ran := range []*rig.Ran{&m.learning, &m.again} {
		if *ran, err = home.Run(ctx, "rules", "learn", "--repo", repo); err != nil {
			return m, err
		}
	}
	if m.rules, _, err = rulesOf(ctx, home, "rules", "--repo", repo); err != nil {
		return m, err
	}
	m.with, m.without, err = recalls(ctx, home, conn, h)
	return m, err
}

// fill indexes the toolchain's source and imports the threads. The learning that
// would follow the import is dropped, so that all of it is left to be timed.
func fill(ctx context.Context, home *rig.Home, conn *pgx.Conn, h *history, size int) error {
	if err := rig.WriteRows(home.Path("history.jsonl"), size, func(n int) any { return h.thread(n) }); err != nil {
		return err
	}
	if _, err := home.Run(ctx, "index", "--repo", repo, h.Dir); err != nil {
		return err
	}
	const endLearning = `
		CREATE FUNCTION end_task() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.status = 'done'; RETURN new; END $$;
		CREATE TRIGGER no_learning BEFORE INSERT ON tasks FOR EACH ROW WHEN (new.kind = 'learn') EXECUTE FUNCTION end_task()`
	if _, err := conn.Exec(ctx, endLearning); err != nil {
		return err
	}
	if _, err := home.Run(ctx, "backfill", "--from", "history.jsonl"); err != nil {
		return err
	}
	var unjudged int
	if err := conn.QueryRow(ctx, `SELECT count(*) FROM occurrences WHERE judge = 0`).Scan(&unjudged); err != nil {
		return err
	}
	if unjudged != size {
		return fmt.Errorf("%d of %d threads are left to learn from", unjudged, size)
	}
	_, err := conn.Exec(ctx, `DROP TRIGGER no_learning ON tasks; ANALYZE`)
	return err
}

// rulesOf runs a command, and returns the rules that it prints.
func rulesOf(ctx context.Context, home *rig.Home, args ...string) ([]rule, rig.Ran, error) {
	ran, err := home.Run(ctx, append(args, "-o", "json")...)
	if err != nil {
		return nil, ran, err
	}
	var reply struct{ Data struct{ Rules []rule } }
	err = json.Unmarshal(ran.Stdout, &reply)
	return reply.Data.Rules, ran, err
}

// recalls times one recall with the rules and without, in turns, so that any
// other load falls on both alike. It returns the medians.
func recalls(ctx context.Context, home *rig.Home, conn *pgx.Conn, h *history) (with, without cost, err error) {
	const turns = 21
	if err := os.WriteFile(home.Path("change.diff"), []byte(h.change()), 0o600); err != nil {
		return with, without, err
	}
	// As autovacuum would within minutes.
	if _, err := conn.Exec(ctx, `VACUUM ANALYZE`); err != nil {
		return with, without, err
	}
	// Retiring a rule puts it out of use. A thread's own pattern is hidden by giving it to no repo.
	const toggle = `
		UPDATE rules SET status = CASE status WHEN 'retired' THEN 'proposed' ELSE 'retired' END;
		UPDATE flaw_patterns SET repo_id = -repo_id`
	var walls, cpus [2][]time.Duration
	for i := range 2 * turns {
		broken, ran, err := rulesOf(ctx, home, "recall", "--repo", repo, "--diff", "change.diff")
		if err != nil {
			return with, without, err
		}
		if inUse := i%2 == 0; inUse != (len(broken) > 0) {
			return with, without, fmt.Errorf("recall %d found %d broken rules", i+1, len(broken))
		}
		walls[i%2], cpus[i%2] = append(walls[i%2], ran.Wall), append(cpus[i%2], ran.CPU)
		if _, err := conn.Exec(ctx, toggle); err != nil {
			return with, without, err
		}
	}
	median := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[turns/2] }
	return cost{median(walls[0]), median(cpus[0])}, cost{median(walls[1]), median(cpus[1])}, nil
}
