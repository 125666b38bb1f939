// Command soak drives real workers through crashes and outages, and checks what
// the fake provider and forge saw. Run it through scripts/soak.
//
// The seed fixes the work, and the order and spacing of the faults. Which
// request a fault meets is left to the machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"precedent/scripts/internal/rig"
)

// size is how much a run does.
type size struct {
	repos, reviews, backfills, purges int
	// remarks and commits come by webhook, and learnings are runs of `rules learn`.
	remarks, commits, learnings int
	// interrupts are commands that get a Ctrl-C.
	interrupts int
	// strikes are kills and short pauses.
	strikes int
	// freezes are pauses that outlast a lease. The lists run side by side.
	freezes  [][]freeze
	restarts []restart
	// storm is the time over which all that is spread.
	storm time.Duration
	// blackout is how long the forge and the provider are both down, after the storm.
	blackout time.Duration
	// strict also fails a run for being slow, or for missing a window that it
	// aimed at, either of which a loaded machine can cause.
	strict bool
}

var (
	full = size{
		repos: 20, reviews: 200, backfills: 60, purges: 6, strikes: 51,
		remarks: 60, commits: 40, learnings: 20, interrupts: 12,
		freezes: [][]freeze{
			{inBackfill, inPost, inReview, inBackfill, inPost, inReview},
			{inReview, inBackfill, inPost, anywhere, inBackfill},
		},
		restarts: []restart{crash, outage, clean, crash},
		storm:    4 * time.Minute, blackout: 10 * time.Minute, strict: true,
	}
	short = size{
		repos: 6, reviews: 30, backfills: 12, purges: 2, strikes: 6,
		remarks: 10, commits: 8, learnings: 4, interrupts: 3,
		freezes:  [][]freeze{{inPost, inReview}, {inBackfill}},
		restarts: []restart{crash},
		storm:    40 * time.Second, blackout: 20 * time.Second,
	}
)

const (
	workers = 4
	// limit only ends a run that would hang.
	limit = 45 * time.Minute
)

// soak is one run.
type soak struct {
	size
	seed  uint64
	began time.Time

	world *world
	gate  *gate
	home  *rig.Home
	db    *pgxpool.Pool
	fleet *fleet
	// url is the gate's, and hookURL that of the server that is running now.
	url     string
	hookURL atomic.Pointer[string]
	// postgres is locked during a restart, as a worker does not start without its database.
	postgres sync.RWMutex

	mu       sync.Mutex
	counts   map[string]int
	upsets   []upset
	problems []string
	// withdrawn are the reviews that an interrupt has cancelled, and that nobody has retried.
	withdrawn []withdrawal
}

func main() {
	brief := flag.Bool("short", false, "a small run, for CI")
	seed := flag.Uint64("seed", 1, "the seed of the work and the faults")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	s := &soak{size: full, seed: *seed, began: time.Now(), counts: map[string]int{}}
	if *brief {
		s.size = short
	}
	if err := s.run(); err != nil {
		fmt.Fprintf(os.Stderr, "soak: failed with seed %d: %v\n", s.seed, err)
		os.Exit(1)
	}
	s.say("passed with seed %d", s.seed)
}

func (s *soak) run() (err error) {
	signal.Ignore(syscall.SIGPIPE) // or a closed pipe would leave the workers running
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	s.world = newWorld(s.size)
	s.gate = &gate{soak: s, random: s.random("faults")}
	server := httptest.NewServer(s.gate)
	defer server.Close()
	s.url = server.URL
	if s.home, err = rig.New(ctx, os.Getenv("PRECEDENT"), ""); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.home.Close()) }()
	s.home.Env = append(s.home.Env, "HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1", "PRECEDENT_WEBHOOK_SECRET="+hookSecret)
	if s.db, err = pgxpool.New(ctx, s.home.DSN); err != nil {
		return err
	}
	defer s.db.Close()
	s.fleet = &fleet{soak: s}
	defer s.fleet.killAll()

	err = s.play(ctx)
	s.report()
	if len(s.problems) > 0 {
		err = errors.Join(err, fmt.Errorf("%d problems", len(s.problems)))
	}
	return err
}

// random returns a stream of its own for each name, so that no part of the run
// shifts another's choices.
func (s *soak) random(name string) *rand.Rand {
	var key [32]byte
	copy(key[:], fmt.Sprint(s.seed, name))
	return rand.New(rand.NewChaCha8(key))
}

func (s *soak) say(format string, args ...any) {
	fmt.Printf("%4.0fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// problem fails the run, and lets it go on.
func (s *soak) problem(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
