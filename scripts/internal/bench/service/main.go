// Command service measures a server under a burst of webhooks and a crowd of recalls,
// and how reviews scale with workers. scripts/bench runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"

	"precedent/scripts/internal/rig"
)

const (
	// ackLimit is how long GitHub waits for an answer.
	ackLimit    = 10 * time.Second
	modelTime   = time.Second
	manyWorkers = 4
	minSpeedup  = 3.5
)

func main() { rig.Main("service", run) }

func run(ctx context.Context, binary string, args []string) error {
	flags := flag.NewFlagSet("scripts/bench service", flag.ExitOnError)
	deliveries := flags.Int("deliveries", 1000, "the size of the burst")
	recalls := flags.Int("recalls", 200, "the size of the crowd")
	only := flags.String("only", "", "run one part: burst, crowd or scale")
	concurrency := flags.Int("concurrency", 1, "the reviews that each worker runs at once")
	rounds := flags.Int("rounds", 15, "the reviews for each of those slots")
	_ = flags.Parse(args) // exits by itself
	if min(*deliveries, *recalls, *concurrency, *rounds) < 1 {
		return errors.New("every number must be at least 1")
	}
	switch *only {
	case "":
		return errors.Join(burst(ctx, binary, *deliveries), crowd(ctx, binary, *recalls), scale(ctx, binary, *concurrency, *rounds))
	case "burst":
		return burst(ctx, binary, *deliveries)
	case "crowd":
		return crowd(ctx, binary, *recalls)
	case "scale":
		return scale(ctx, binary, *concurrency, *rounds)
	}
	return fmt.Errorf("there is no part %q: choose burst, crowd or scale", *only)
}

// burst opens n pull requests at once, at a server that is also reviewing them.
func burst(ctx context.Context, binary string, n int) (err error) {
	w, err := newWorld(ctx, binary, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := w.serve(ctx); err != nil {
		return err
	}
	start, acks, err := w.open(ctx, n)
	if err != nil {
		return err
	}
	slices.Sort(acks)
	fmt.Printf("%d deliveries acknowledged, from the start of the burst: median %.2f s, last %.2f s\n", n, acks[n/2].Seconds(), acks[n-1].Seconds())
	end, err := w.awaitReviews(ctx, n)
	if err != nil {
		return err
	}
	fmt.Printf("each pull request has one comment and one summary after %.1f s\n", end.Sub(start).Seconds())
	if acks[n-1] > ackLimit {
		return fmt.Errorf("the last delivery was acknowledged after GitHub's %s", ackLimit)
	}
	return nil
}

func scale(ctx context.Context, binary string, concurrency, rounds int) error {
	var rates []float64
	for _, workers := range []int{1, manyWorkers} {
		rate, err := throughput(ctx, binary, workers, concurrency, workers*concurrency*rounds)
		if err != nil {
			return err
		}
		fmt.Printf("model %s, workers %d, concurrency %d: %.2f reviews a second\n", modelTime, workers, concurrency, rate)
		rates = append(rates, rate)
	}
	speedup := rates[1] / rates[0]
	fmt.Printf("%d workers finish %.2f times as many reviews as 1\n", manyWorkers, speedup)
	if speedup < minSpeedup {
		return fmt.Errorf("that is under %.1f times", minSpeedup)
	}
	return nil
}

// throughput times n reviews, from the first webhook to the last posted summary.
func throughput(ctx context.Context, binary string, workers, concurrency, n int) (perSecond float64, err error) {
	w, err := newWorld(ctx, binary, modelTime)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := w.serve(ctx, "--no-workers"); err != nil {
		return 0, err
	}
	for range workers {
		if _, err := w.start(ctx, "worker started", "worker", "--concurrency", fmt.Sprint(concurrency)); err != nil {
			return 0, err
		}
	}
	start, _, err := w.open(ctx, n)
	if err != nil {
		return 0, err
	}
	end, err := w.awaitReviews(ctx, n)
	return float64(n) / end.Sub(start).Seconds(), err
}
