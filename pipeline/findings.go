package pipeline

import (
	"cmp"
	"context"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/threadsearch"
	"precedent/store"
)

const (
	maxOutcomeNoteBytes = 10_000
	mostRaisedShown     = 20
)

type (
	// FindingsQuery narrows the list of findings. A zero field lets all through.
	FindingsQuery = threadsearch.Query
	// HistoryRequest asks what reviewers said.
	HistoryRequest = threadsearch.Request
	// History is a page of the threads that answer it, best first.
	History = threadsearch.Answer
	// HistoryThread is one of those threads.
	HistoryThread = threadsearch.Found
)

// History ranks the threads that match a query.
func (p *Pipeline) History(ctx context.Context, r HistoryRequest) (History, error) {
	return threadsearch.Search(ctx, p.store, r, p.cfg.Privacy.Withholds)
}

// FindingsPage has an entry for each time that a finding was raised, the last stored first.
type FindingsPage struct {
	Findings []store.ListedThread `json:"findings"`
	// Next is 0 on the last page.
	Next int64 `json:"next"`
}

// Findings lists what is remembered. Its Text matches the threads that History finds.
func (p *Pipeline) Findings(ctx context.Context, q FindingsQuery) (page FindingsPage, err error) {
	page.Findings, page.Next, err = threadsearch.List(ctx, p.store, q)
	return page, err
}

// Finding returns one entry of the list by its id.
func (p *Pipeline) Finding(ctx context.Context, id int64) (store.ListedThread, error) {
	found, err := p.store.ListThreads(ctx, store.ThreadFilter{IDs: []int64{id}}, 1)
	if err == nil && len(found) == 0 {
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
	if err := cmp.Or(threadsearch.CheckOutcome(o), err); err != nil {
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
	// MostRaised has an entry of each finding. Its Fingerprint finds the rest.
	MostRaised []store.ListedThread `json:"most_raised"`
	// Rules are those in use that were raised on the most pull requests.
	Rules  []finding.Rule        `json:"rules"`
	Months []store.MonthOutcomes `json:"months"`
	// OwnFindings says what became of the findings that precedent posted.
	OwnFindings []store.OwnMonth `json:"own_findings"`
}

// Insights sums up one repo, or all if the name is "".
func (p *Pipeline) Insights(ctx context.Context, name string) (in Insights, err error) {
	var repo store.Repo
	if name != "" {
		if repo, err = p.store.Repo(ctx, name); err != nil {
			return in, err
		}
	}
	if in.MostRaised, err = p.store.MostRaised(ctx, repo.ID, mostRaisedShown); err != nil {
		return in, err
	}
	if in.Rules, err = p.store.MostRaisedRules(ctx, repo.ID, mostRaisedShown, p.cfg.Privacy.Withholds); err != nil {
		return in, err
	}
	if in.Months, err = p.store.OutcomesByMonth(ctx, repo.ID); err != nil {
		return in, err
	}
	in.OwnFindings, err = p.store.OwnFindingsByMonth(ctx, repo.ID)
	return in, err
}
