package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/backfill"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
	"precedent/pipeline/internal/forges"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

const maxDeliveryIDLen = 200

// AcceptDelivery stores a webhook delivery with its job, and waits on nothing
// but Postgres. The caller has checked its signature; id and event are its
// X-GitHub-Delivery and X-GitHub-Event headers. It gives false for a repeat, for
// an event that asks nothing of us, and for a repo outside github.repos.
func (p *Pipeline) AcceptDelivery(ctx context.Context, id, event string, body []byte) (accepted bool, err error) {
	e, err := github.ParseEvent(event, body)
	if err != nil {
		return false, err
	}
	return p.accept(ctx, "", forge.Delivery{ID: id, Event: e})
}

// AcceptWebhook is AcceptDelivery for any forge, by its name or "" for [github].
// It checks itself that the request knows the secret.
func (p *Pipeline) AcceptWebhook(ctx context.Context, forgeName, secret string, header http.Header, body []byte) (accepted bool, err error) {
	f, ok := p.cfg.ForgeNamed(forgeName)
	if !ok || secret == "" {
		return false, fault.New(fault.NotFound, "this forge's webhooks are off")
	}
	d, err := forges.ReadDelivery(f, secret, header, body)
	if err != nil {
		return false, err
	}
	return p.accept(ctx, forgeName, d)
}

func (p *Pipeline) accept(ctx context.Context, forgeName string, d forge.Delivery) (accepted bool, err error) {
	if path := d.Event.Comment.Path; d.Event.Kind == "" || path != "" && p.cfg.Privacy.Withholds(path) {
		return false, nil
	}
	e, err := d.Event.On(forgeName)
	if err != nil {
		return false, err
	}
	repo, ok, err := p.addressee(ctx, e)
	if !ok {
		return false, err
	}
	if d.ID == "" || len(d.ID) > maxDeliveryIDLen {
		return false, fault.New(fault.InputInvalid, "the delivery needs an id of at most %d bytes, in a header such as X-GitHub-Delivery", maxDeliveryIDLen)
	}
	if repo, err = p.ensureRepo(ctx, repo.Name, false); err != nil {
		return false, err
	}
	return p.addDelivery(ctx, repo, cmp.Or(e.Key(), "delivery:"+scrub.Valid(d.ID)), e)
}

func (p *Pipeline) addDelivery(ctx context.Context, repo store.Repo, key string, e forge.Event) (accepted bool, err error) {
	err = p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) (err error) {
		accepted, err = p.queueEvent(ctx, tx, key, e)
		return err
	})
	if fault.Is(err, fault.Purged) {
		return false, nil // it arrived before the purge, and goes with the rest
	}
	return accepted && err == nil, err
}

func (p *Pipeline) queueEvent(ctx context.Context, tx *store.Tx, key string, e forge.Event) (added bool, err error) {
	row, added, err := tx.AddDelivery(ctx, key, e.Author.Login, e)
	if !added {
		return false, err
	}
	if e.Kind == forge.Addressed {
		return true, p.enqueue(ctx, tx, StageAnswer, row)
	}
	return true, p.enqueue(ctx, tx, StageDelivery, row)
}

// HandleDelivery acts on a stored delivery, once.
//
// Deliveries come in any order. So the state of a pull request, a thread or a
// branch is read afresh, and a comment is stored with the time of its last edit.
func (p *Pipeline) HandleDelivery(ctx context.Context, ref store.Ref) error {
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	stored, err := p.store.Delivery(ctx, ref.ID)
	if err != nil || stored == nil {
		return err
	}
	e, err := github.StoredEvent(stored)
	if err != nil {
		return err
	}
	ours := true
	if e.Repo != "" && e.Repo != repo.Name {
		if repo, ours, err = p.followDelivery(ctx, repo, ref.ID, e); err != nil {
			return err
		}
	}
	allows, err := p.allowList(ctx)
	if err != nil {
		return err
	}
	var act effect
	if ours && allows(repo) {
		if act, err = p.effectOf(ctx, repo, e); err != nil {
			return err
		}
	}
	return p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		if waiting, err := tx.FinishDelivery(ctx, ref.ID); !waiting || act == nil {
			return err
		}
		return act(tx)
	})
}

// DeliveryFailed drops a delivery that will not be tried again. The sweep makes
// up for it, and it can be sent again from the forge.
func (p *Pipeline) DeliveryFailed(ctx context.Context, ref store.Ref, _ *fault.Error, last bool) error {
	if !last {
		return nil
	}
	repo, err := p.store.RepoOf(ctx, ref)
	if err != nil {
		return err
	}
	return p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error { return tx.AbandonDelivery(ctx, ref.ID) })
}

// effect is what an event changes in the database; nil for nothing.
type effect func(*store.Tx) error

// effectOf does all the asking of the forge, which no transaction may wait for.
func (p *Pipeline) effectOf(ctx context.Context, repo store.Repo, e forge.Event) (effect, error) {
	switch e.Kind {
	case forge.CommentDeleted:
		return func(tx *store.Tx) error { return memory.Forget(ctx, tx, e.CommentID) }, nil
	case forge.BranchPushed:
		return func(tx *store.Tx) error { return p.refreshIndex(ctx, tx) }, nil
	case forge.RepoRenamed:
		return nil, nil // any delivery under a new name has that effect
	}
	client, err := p.forge(repo.Name)
	if err != nil {
		return nil, err
	}
	switch e.Kind {
	case forge.CommentWritten:
		comment, err := client.Complete(ctx, repo.Name, e.Comment)
		return func(tx *store.Tx) error { return p.learnNow(ctx, tx, []forge.Comment{comment}) }, err
	case forge.CommentsChanged:
		return nil, p.relistComments(ctx, client, repo, e)
	case forge.Addressed:
		return p.respond(ctx, client, repo, e)
	case forge.AnswerDue:
		return nil, p.postAnswer(ctx, client, repo, e.Answer)
	case forge.ThreadsChanged:
		return nil, p.refreshThreads(ctx, client, repo, e.PR)
	case forge.PullClosed:
		if err := p.refreshThreads(ctx, client, repo, e.PR); err != nil {
			return nil, err
		}
		return nil, p.settleClosed(ctx, repo, e.PR)
	case forge.ReviewAsked:
		if may, err := client.CanWrite(ctx, repo.Name, e.Author); !may {
			return nil, err
		}
		return p.reviewEffect(ctx, client, repo, e)
	case forge.PullChanged, forge.PullRetargeted:
		return p.reviewEffect(ctx, client, repo, e)
	}
	return nil, fmt.Errorf("unknown kind of delivery %q", e.Kind) // retried, as a newer worker may know it
}

func (p *Pipeline) reviewEffect(ctx context.Context, client *forge.Client, repo store.Repo, e forge.Event) (effect, error) {
	number, asked := e.PR, e.Kind == forge.ReviewAsked
	pr, err := client.PullRequest(ctx, repo.Name, number)
	if err != nil || !pr.Open || !asked && !p.reviewsUnasked(repo, pr) {
		return nil, err
	}
	// A thumb sends no webhook, and the review should know what was turned
	// down. It is better a little out of date than held up.
	if err := p.refreshThreads(ctx, client, repo, number); err != nil {
		p.log.Debug("threads not refreshed", "repo", repo.ID, "pr", number, "code", fault.From(err).Code)
	}
	return func(tx *store.Tx) error {
		if _, err := tx.SeeHead(ctx, number, pr.HeadSHA); err != nil {
			return err
		}
		if err := p.followBase(ctx, tx, pr, e.Kind == forge.PullRetargeted); err != nil {
			return err
		}
		return p.addPullReview(ctx, tx, number, pr.HeadSHA, asked)
	}, nil
}

// followBase queues a review if a pull request has another base branch than
// before, or is said to have. That changes its diff, though not its head.
func (p *Pipeline) followBase(ctx context.Context, tx *store.Tx, pr forge.PullRequest, said bool) error {
	retargeted, err := tx.SeeBase(ctx, pr.Number, pr.BaseRef)
	if err != nil || !retargeted && !said {
		return err
	}
	return p.addBackgroundReview(ctx, tx, pr.Number, pr.HeadSHA, true)
}

func (p *Pipeline) reviewsUnasked(repo store.Repo, pr forge.PullRequest) bool {
	f, _ := p.cfg.ForgeOf(repo.Name)
	return pr.Open && (!pr.Draft || f.ReviewDrafts) && (!pr.Bot || f.ReviewBots)
}

// learnComments stores people's review comments as they happen, in any order,
// and returns the findings that may need a vector. It passes over what a
// backfill would skip, and what bots write.
func (p *Pipeline) learnComments(ctx context.Context, tx *store.Tx, comments []forge.Comment) (findingIDs []int64, err error) {
	options := backfill.ForgeOptions(p.cfg, tx.Repo.Name)
	options.SkipBots = true
	learned, err := memory.Learn(ctx, tx, options.Comments(comments))
	return learned.FindingIDs, err
}

// learnNow learns from comments and, unlike a backfill, answers them and asks for their vectors at once.
func (p *Pipeline) learnNow(ctx context.Context, tx *store.Tx, comments []forge.Comment) error {
	findingIDs, err := p.learnComments(ctx, tx, comments)
	if err == nil && len(findingIDs) > 0 {
		err = p.requestVectors(ctx, tx, 0, findingIDs)
	}
	if err != nil {
		return err
	}
	return p.hear(ctx, tx, comments)
}
