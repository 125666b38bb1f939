package pipeline

import (
	"cmp"
	"context"
	"io"
	"math"
	"time"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/retry"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

// MaxDiffBytes is the size of the largest diff that is read.
const MaxDiffBytes = diff.MaxBytes

// ReviewRequest says what to review: exactly one of PR, Diff and Git.
type ReviewRequest struct {
	Repo string
	PR   int
	Diff io.Reader
	Git  *GitChange

	// Findings is a linter's SARIF, taken beside the model's findings or in their place.
	Findings io.Reader
	// Dir is a folder of the checkout, if there is one. It helps to tell which files the linter's
	// paths mean, and the checkout's never_send holds for Diff. Git.Dir takes its place.
	Dir string
	// Post comments on the pull request, and remembers what was posted.
	Post bool
	// Remember stores the findings as precedents without posting them.
	Remember bool
	// Background says that nobody waits for the review, so it sits out a long outage before it fails.
	Background bool
}

// GitChange is a change in the checkout at Dir: one Commit, the range From..To,
// all that is uncommitted if Working, or else the staged changes.
type GitChange struct {
	Dir, Commit, From, To string
	// Working takes the staged, the unstaged and the untracked changes against HEAD.
	Working bool
}

func (r ReviewRequest) validate() error {
	sources := 0
	for _, given := range []bool{r.PR != 0, r.Diff != nil, r.Git != nil} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return fault.New(fault.Usage, "a review takes exactly one change").WithHint("give a diff or a pull request")
	case r.Git != nil && r.Git.Working && r.Git.Commit+r.Git.From != "":
		return fault.New(fault.Usage, "a review takes exactly one change").WithHint("give the working tree, a commit or a range")
	case r.PR < 0 || r.PR > math.MaxInt32:
		return fault.New(fault.Usage, "%d is not the number of a pull request", r.PR)
	case r.Post && r.PR == 0:
		return fault.New(fault.Usage, "only a pull request can be posted to").
			WithHint("name one with --pr REPO#N, or use --remember to keep the findings without posting")
	case r.Repo == "" && (r.Remember || r.PR != 0):
		return fault.New(fault.Usage, "this review needs a repo").WithHint("name it with --repo REPO")
	}
	return nil
}

// RequestReview queues a review and returns its id.
func (p *Pipeline) RequestReview(ctx context.Context, req ReviewRequest) (id int64, err error) {
	if _, err := repo.Name(req.Repo); err != nil {
		return 0, cmp.Or(req.validate(), err)
	}
	order, err := p.readRequest(ctx, req)
	if err != nil {
		return 0, err
	}
	repo, err := p.ensureRepo(ctx, req.Repo, false)
	if err != nil {
		return 0, err
	}
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		id, err = p.addReview(ctx, tx, store.Review{PR: req.PR, Post: req.Post, Background: req.Background}, order)
		return err
	})
	return id, err
}

// addPullReview queues a review that will be posted, unless that head has one.
// It covers what changed since the last review or, if forced, everything again.
func (p *Pipeline) addPullReview(ctx context.Context, tx *store.Tx, pr int, head string, force bool) error {
	covered, err := tx.HeadCovered(ctx, pr, head)
	if err != nil || covered && !force {
		return err
	}
	return p.addBackgroundReview(ctx, tx, pr, head, !force)
}

func (p *Pipeline) addBackgroundReview(ctx context.Context, tx *store.Tx, pr int, head string, incremental bool) error {
	_, err := p.addReview(ctx, tx, store.Review{PR: pr, HeadSHA: head, Post: true, Background: true}, review.Order{Incremental: incremental})
	return err
}

// Review reviews a diff in this process, with no database and so no recall. A
// review that fails is returned with its Error set; the error is for bad input.
func (p *Pipeline) Review(ctx context.Context, req ReviewRequest) (Review, error) {
	req.Repo = ""
	order, err := p.readRequest(ctx, req)
	if err != nil {
		return Review{}, err
	}
	if len(order.Files) > 0 {
		order.Notices = append(order.Notices, scrub.Const("No history was used. For that, run `precedent backfill --repo .` once, and add `--repo .` to the review."))
	}
	row := store.Review{Status: store.Done, CreatedAt: time.Now()}
	var result review.Result
	// With no job queue, the retries happen here.
	err = retry.Policy{Attempts: 3, FirstWait: time.Second, LongestWait: time.Minute}.Do(ctx, func() *fault.Error {
		result = p.reviewer(store.Repo{}).Run(ctx, review.Change{Order: order}, result)
		return result.Failure
	})
	if err != nil {
		row.Status, row.Error = store.Failed, result.Failure
	}
	return showReview(row, result), nil
}

// readRequest reads and scrubs the request's inputs.
func (p *Pipeline) readRequest(ctx context.Context, req ReviewRequest) (order review.Order, err error) {
	if err := req.validate(); err != nil {
		return order, err
	}
	order.Remember = req.Remember
	if req.Findings != nil {
		if err := order.ReadLint(req.Findings); err != nil {
			return order, err
		}
	}
	if req.Git != nil {
		req.Dir = cmp.Or(req.Git.Dir, ".")
		err = order.ReadCheckout(ctx, review.GitChange(*req.Git), p.cfg.Privacy)
	} else if req.Diff != nil {
		err = order.ReadDiffIn(ctx, req.Dir, req.Diff, p.cfg.Privacy)
	}
	if err == nil && req.Dir != "" {
		order.FindLint(ctx, req.Dir, req.Git != nil, req.PR != 0)
	}
	return order, err
}
