package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/memory"
	"precedent/store"
)

const (
	defaultFindingsPage = 25
	maxFindingsPage     = 200
	maxQueryBytes       = 1000
	maxOutcomeNoteBytes = 10_000
	mostRaisedShown     = 20
)

// FindingsQuery narrows the list of findings. A zero field lets all through.
type FindingsQuery struct {
	Repo string
	// Text is words that must each be in the path, code, comment, note or author.
	Text        string
	Outcome     finding.Outcome
	Fingerprint string
	// Rule is the id of a rule, whose sources are wanted.
	Rule string
	// Before is the Next of the page before.
	Before int64
	Limit  int
}

// FindingsPage has an entry for each time that a finding was raised, the last stored first.
type FindingsPage struct {
	Findings []store.ListedThread `json:"findings"`
	// Next is 0 on the last page.
	Next int64 `json:"next"`
}

// Findings searches what is remembered.
func (p *Pipeline) Findings(ctx context.Context, q FindingsQuery) (page FindingsPage, err error) {
	switch {
	case len(q.Text) > maxQueryBytes:
		return page, fault.New(fault.InputTooLarge, "the search is longer than %d bytes", maxQueryBytes)
	case q.Limit < 0 || q.Limit > maxFindingsPage:
		return page, fault.New(fault.Usage, "a page holds from 1 to %d findings", maxFindingsPage)
	case q.Outcome != "":
		if err := checkOutcome(q.Outcome); err != nil {
			return page, err
		}
	}
	filter := store.ThreadFilter{
		BeforeID: q.Before, Words: strings.Fields(scrub.Valid(q.Text)), Outcome: q.Outcome, Fingerprint: scrub.Valid(q.Fingerprint),
		Rule: scrub.Valid(q.Rule),
	}
	if filter.RepoID, err = p.repoIDOrAny(ctx, q.Repo); err != nil {
		return page, err
	}
	limit := cmp.Or(q.Limit, defaultFindingsPage)
	if page.Findings, err = p.store.ListThreads(ctx, filter, limit+1); len(page.Findings) > limit {
		page.Findings, page.Next = page.Findings[:limit], page.Findings[limit-1].ID
	}
	return page, err
}

func (p *Pipeline) repoIDOrAny(ctx context.Context, name string) (int64, error) {
	if name == "" {
		return 0, nil
	}
	repo, err := p.store.Repo(ctx, name)
	return repo.ID, err
}

func checkOutcome(o finding.Outcome) error {
	if !slices.Contains([]finding.Outcome{finding.Accepted, finding.Dismissed, finding.Unknown}, o) {
		return fault.New(fault.Usage, "%.40q is not an outcome", o).WithHint("use accepted, dismissed or unknown")
	}
	return nil
}

// Finding returns one entry of the list by its id.
func (p *Pipeline) Finding(ctx context.Context, id int64) (store.ListedThread, error) {
	found, err := p.store.ListThreads(ctx, store.ThreadFilter{ID: id}, 1)
	if err == nil && (len(found) == 0 || found[0].ID != id) {
		err = fault.New(fault.NotFound, "there is no finding %d; it may have been purged", id)
	}
	if err != nil {
		return store.ListedThread{}, err
	}
	return found[0], nil
}

// SetOutcome corrects an outcome and its note, and returns the entry as it then is.
func (p *Pipeline) SetOutcome(ctx context.Context, id int64, o finding.Outcome, note string) (store.ListedThread, error) {
	if len(note) > maxOutcomeNoteBytes {
		return store.ListedThread{}, fault.New(fault.InputTooLarge, "the note is longer than %d bytes", maxOutcomeNoteBytes)
	}
	repo, _, err := p.store.LocateThread(ctx, id)
	if err := cmp.Or(checkOutcome(o), err); err != nil {
		return store.ListedThread{}, err
	}
	clean := scrub.Clean(strings.ReplaceAll(note, "\r\n", "\n")).TrimSpace()
	if err := p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error { return tx.CorrectOutcome(ctx, id, o, clean) }); err != nil {
		return store.ListedThread{}, err
	}
	return p.Finding(ctx, id)
}

// Forget deletes an entry with its replies, and its finding and vector unless
// someone else raised it too. One of precedent's own also leaves its reviews.
// Only a full backfill brings it back.
func (p *Pipeline) Forget(ctx context.Context, id int64) error {
	repo, sourceID, err := p.store.LocateThread(ctx, id)
	if err != nil {
		return err
	}
	return p.store.Write(ctx, store.Fence{Repo: repo}, func(tx *store.Tx) error {
		if err := tx.ForgetOwnFinding(ctx, id); err != nil {
			return err
		}
		return memory.Forget(ctx, tx, sourceID)
	})
}

// Insights sums up what is remembered.
type Insights struct {
	// MostRaised has the latest entry of each finding. Its Fingerprint finds the rest.
	MostRaised []store.ListedThread  `json:"most_raised"`
	Months     []store.MonthOutcomes `json:"months"`
}

// Insights sums up one repo, or all if the name is "".
func (p *Pipeline) Insights(ctx context.Context, repo string) (in Insights, err error) {
	repoID, err := p.repoIDOrAny(ctx, repo)
	if err != nil {
		return in, err
	}
	if in.MostRaised, err = p.store.MostRaised(ctx, repoID, mostRaisedShown); err != nil {
		return in, err
	}
	in.Months, err = p.store.OutcomesByMonth(ctx, repoID)
	return in, err
}
