package threadsearch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

const (
	defaultFound  = 10
	defaultListed = 25
	maxPage       = 200
)

// Query narrows the threads. A zero field lets all through.
type Query struct {
	Repo string
	// Text is words, "phrases", @logins, #numbers and path:line places, of which a thread must have each.
	Text        string
	Outcome     finding.Outcome
	Fingerprint string
	// Rule is the id of a rule, whose sources are wanted.
	Rule string
	// Before is the Next of the page before.
	Before int64
	Limit  int
}

// Request asks for a page of the threads that match a query, best first.
type Request struct {
	// Query must have Text. Its Before is not used.
	Query
	Offset int
	// WithNeverSend lets through the threads that were stored before their paths became never-send.
	WithNeverSend bool
}

// Answer is a page of threads, best first.
type Answer struct {
	Query   string  `json:"query"`
	Threads []Found `json:"threads"`
	// Total counts the threads of all pages.
	Total int `json:"total"`
	// NextOffset is 0 on the last page.
	NextOffset int `json:"next_offset"`
}

// Found is a thread that matches.
type Found struct {
	store.ListedThread
	// Score compares the threads of one answer, and means nothing else.
	Score float64 `json:"score"`
	// Excerpts has one from the opening comment, and then those that show the rest of the query.
	Excerpts []Excerpt `json:"excerpts"`
}

// Search ranks the threads that match. It passes over those whose paths are withheld.
func Search(ctx context.Context, db *store.Store, r Request, withheld func(path string) bool) (Answer, error) {
	filter, terms, err := r.read(ctx, db)
	switch {
	case err != nil:
		return Answer{}, err
	case len(terms) == 0:
		return Answer{}, fault.New(fault.Usage, "there are no words to search for").WithHint(`give words, a "phrase", @login, #12 or path:207`)
	case r.Offset < 0:
		return Answer{}, fault.New(fault.Usage, "the offset is %d, and cannot be negative", r.Offset)
	}
	matches, err := db.MatchThreads(ctx, filter, terms)
	if err != nil {
		return Answer{}, err
	}
	hidden := map[string]bool{}
	matches = slices.DeleteFunc(matches, func(m store.Match) bool {
		if _, known := hidden[m.Path]; !known {
			hidden[m.Path] = !r.WithNeverSend && withheld(m.Path)
		}
		return hidden[m.Path]
	})
	answer := Answer{Query: scrub.Clean(r.Text).String(), Threads: []Found{}, Total: len(matches)}
	page := matches[min(r.Offset, len(matches)):]
	if limit := cmp.Or(r.Limit, defaultFound); len(page) > limit {
		page, answer.NextOffset = page[:limit], r.Offset+limit
	}
	threads, err := db.ListThreads(ctx, store.ThreadFilter{IDs: ids(page)}, len(page))
	marker := newMarker(terms)
	for _, m := range page {
		// A thread may have been purged since it matched.
		if at := slices.IndexFunc(threads, func(t store.ListedThread) bool { return t.ID == m.ID }); at >= 0 {
			answer.Threads = append(answer.Threads, Found{threads[at], math.Round(m.Score*1000) / 1000, marker.excerpts(threads[at].Thread)})
		}
	}
	return answer, err
}

// List returns a page of the threads that match, the last stored first, and the Before of the next page or 0.
func List(ctx context.Context, db *store.Store, q Query) (threads []store.ListedThread, next int64, err error) {
	filter, terms, err := q.read(ctx, db)
	if err != nil {
		return nil, 0, err
	}
	filter.BeforeID = q.Before
	if len(terms) > 0 {
		matches, err := db.MatchThreads(ctx, filter, terms)
		if err != nil {
			return nil, 0, err
		}
		filter.IDs = ids(matches)
	}
	limit := cmp.Or(q.Limit, defaultListed)
	if threads, err = db.ListThreads(ctx, filter, limit+1); len(threads) > limit {
		return threads[:limit], threads[limit-1].ID, err
	}
	return threads, 0, err
}

func (q Query) read(ctx context.Context, db *store.Store) (filter store.ThreadFilter, terms []store.Term, err error) {
	if q.Limit < 0 || q.Limit > maxPage {
		return filter, nil, fault.New(fault.Usage, "a page holds from 1 to %d threads", maxPage)
	}
	if q.Outcome != "" {
		if err := CheckOutcome(q.Outcome); err != nil {
			return filter, nil, err
		}
	}
	if terms, err = parse(q.Text); err != nil {
		return filter, nil, err
	}
	filter = store.ThreadFilter{Outcome: q.Outcome, Fingerprint: scrub.Valid(q.Fingerprint), Rule: scrub.Valid(q.Rule)}
	if q.Repo != "" {
		repo, err := db.Repo(ctx, q.Repo)
		if err != nil {
			return filter, nil, err
		}
		filter.RepoID = repo.ID
	}
	return filter, terms, nil
}

// CheckOutcome refuses what is not the name of an outcome.
func CheckOutcome(o finding.Outcome) error {
	if !slices.Contains([]finding.Outcome{finding.Accepted, finding.Dismissed, finding.Unknown}, o) {
		return fault.New(fault.Usage, "%.40q is not an outcome", o).WithHint("use accepted, dismissed or unknown")
	}
	return nil
}

// ids never returns nil, which a filter would take for any id.
func ids(matches []store.Match) []int64 {
	ids := make([]int64, len(matches))
	for i, m := range matches {
		ids[i] = m.ID
	}
	return ids
}
