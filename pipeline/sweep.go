package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

const (
	sweepSchedule = "sweep"
	// firstSweepLookBack covers a weekend. A pull request that has lain idle for
	// longer missed no delivery, and nobody wants hundreds of those reviewed at once.
	firstSweepLookBack = 3 * 24 * time.Hour
	// sweepOverlap allows for the forge's clock, and for its lists lagging behind.
	sweepOverlap = 10 * time.Minute
	// Reactions, resolutions and deletions change no date that can be listed by,
	// so the threads of the pull requests that were active lately are read again.
	revisitFor   = 7 * 24 * time.Hour
	maxRevisited = 50
	// maxHeadFailures ends the sweeps' tries at a head, as each may be paid for.
	maxHeadFailures = 4
)

// RequestDueSweeps enqueues a sweep of each allowed repo whose turn has come.
// A repo that is allowed only by a pattern is swept once it is known.
func (p *Pipeline) RequestDueSweeps(ctx context.Context) (err error) {
	for _, f := range p.cfg.AllForges() {
		if len(f.Repos) > 0 && f.SweepEvery.Duration > 0 {
			err = errors.Join(err, p.requestSweeps(ctx, f))
		}
	}
	return err
}

func (p *Pipeline) requestSweeps(ctx context.Context, cfg config.Forge) error {
	for _, glob := range cfg.Repos {
		if name, err := repo.On(cfg.Name, glob); err == nil {
			if _, err := p.store.EnsureRepo(ctx, name); err != nil {
				return err
			}
		}
	}
	allows, err := p.allowList(ctx)
	if err != nil {
		return err
	}
	due, err := p.store.ReposDue(ctx, sweepSchedule, cfg.SweepEvery.Duration)
	for _, r := range due {
		if repo.Forge(r.Name) != cfg.Name || !allows(r) {
			continue
		}
		err = errors.Join(err, p.store.Write(ctx, store.Fence{Repo: r}, func(tx *store.Tx) error {
			if claimed, err := tx.ClaimDue(ctx, sweepSchedule, cfg.SweepEvery.Duration); !claimed {
				return err
			}
			return p.enqueue(ctx, tx, StageSweep, r.ID)
		}))
	}
	return err
}

// Sweep does what the deliveries since the last sweep would have done, as a forge
// seldom sends a missed one again.
func (p *Pipeline) Sweep(ctx context.Context, ref store.Ref) error {
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	s := sweep{p: p, repo: repo}
	if s.client, err = p.forge(repo.Name); err != nil {
		return err
	}
	if ok, err := p.sweepable(ctx, s.client, repo); !ok {
		return err
	}
	err = s.write(ctx, func(tx *store.Tx) (err error) {
		s.window, err = tx.BeginSweep(ctx, firstSweepLookBack)
		return err
	})
	if err != nil {
		return err
	}
	since := s.window.From.Add(-sweepOverlap)
	pulls, err := s.client.RecentPullRequests(ctx, repo.Name, slices.MinFunc([]time.Time{since, s.window.To.Add(-revisitFor)}, time.Time.Compare))
	if err != nil {
		return err
	}
	// Learning comes first, so that a review knows what was dismissed, but its
	// failure must not cost the reviews.
	learned := s.learn(ctx, since, pulls)
	if err := cmp.Or(s.review(ctx, pulls), learned); err != nil {
		return err
	}
	// The next sweep lists the same merges again, so they need not hold this one up.
	if err := p.settleMissed(ctx, repo, pulls); err != nil {
		p.log.Debug("merges not settled", "repo", repo.ID, "code", fault.From(err).Code)
	}
	return s.write(ctx, func(tx *store.Tx) error { return tx.EndSweep(ctx, s.window) })
}

// sweep is one run of Sweep. Each step is safe to repeat.
type sweep struct {
	p      *Pipeline
	client *forge.Client
	repo   store.Repo
	window store.SweepWindow
}

func (s sweep) write(ctx context.Context, fn func(*store.Tx) error) error {
	return s.p.store.Write(ctx, store.Fence{Repo: s.repo}, fn)
}

func (s sweep) review(ctx context.Context, pulls []forge.PullRequest) error {
	for _, pr := range slices.Backward(pulls) {
		if !s.p.reviewsUnasked(s.repo, pr) || pr.UpdatedAt.Before(s.window.WatchedFrom) {
			continue
		}
		err := s.write(ctx, func(tx *store.Tx) error {
			if err := s.p.followBase(ctx, tx, pr, false); err != nil {
				return err
			}
			unseen, err := tx.SeeHead(ctx, pr.Number, pr.HeadSHA)
			if err != nil {
				return err
			}
			if unseen {
				return s.p.addPullReview(ctx, tx, pr.Number, pr.HeadSHA, false)
			}
			// SeeHead has locked the head's row, so no other sweep or delivery adds a review meanwhile.
			failures, err := tx.HeadFailures(ctx, pr.Number, pr.HeadSHA)
			if err != nil || failures == 0 || failures >= maxHeadFailures {
				return err
			}
			return s.p.addBackgroundReview(ctx, tx, pr.Number, pr.HeadSHA, true)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s sweep) learn(ctx context.Context, since time.Time, pulls []forge.PullRequest) error {
	for page, more := "", true; more; more = page != "" {
		comments, next, err := s.client.Comments(ctx, s.repo.Name, since, page)
		if err != nil {
			return err
		}
		if err := s.write(ctx, func(tx *store.Tx) error { return s.learnRecent(ctx, tx, comments) }); err != nil {
			return err
		}
		page = next
	}
	return s.p.revisitThreads(ctx, s.client, s.repo, pulls, maxRevisited)
}

// learnRecent leaves out old comments that were merely edited, unless their
// thread is remembered already: importing history is for a backfill.
func (s sweep) learnRecent(ctx context.Context, tx *store.Tx, comments []forge.Comment) error {
	threadIDs := make([]string, len(comments))
	for i, c := range comments {
		threadIDs[i] = c.ThreadID
	}
	remembered, err := tx.Threads(ctx, threadIDs)
	if err != nil {
		return err
	}
	recent := slices.DeleteFunc(slices.Clone(comments), func(c forge.Comment) bool {
		_, known := remembered[c.ThreadID]
		return !known && c.CreatedAt.Before(s.window.WatchedFrom)
	})
	return s.p.learnNow(ctx, tx, recent)
}
