package backfill

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/history"
	"precedent/store"
)

// Estimate is what a backfill would do. It may be too high: it ignores
// purges, and vectors that could be copied from stored findings with the same code.
type Estimate struct {
	DryRun  bool `json:"dry_run"`
	Threads int  `json:"threads"`
	// Findings would be embedded: the new ones, and stored ones that wait for a vector.
	Findings int     `json:"findings"`
	Tokens   int64   `json:"tokens"`
	USD      float64 `json:"usd"`
	// Priced is false if there are tokens to pay for and no price is configured.
	Priced   bool           `json:"priced"`
	Skipped  map[string]int `json:"skipped"`
	Problems []Problem      `json:"problems"`
}

const estimateBatch = 1000

// estimator keeps a share for each repo that the records name. Only at the end of
// a file is it known whether --repo renames its one repo or picks one of several.
type estimator struct {
	*Importer
	shares  map[string]*share
	pending int
	seed    maphash.Seed
	// seen holds hashes of the threads, findings and texts that are counted.
	seen map[uint64]struct{}
}

type share struct {
	repo    string
	sum     Estimate
	skips   Result
	pending []store.Finding
}

// Estimate reads what the backfill would read. It stores nothing, and
// sends nothing to a provider.
func (im *Importer) Estimate(ctx context.Context, req Request) (Estimate, error) {
	e := &estimator{Importer: im, shares: map[string]*share{}, seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
	skips := NewResult()
	var read fileRead
	var err error
	if req.From != nil {
		read, err = im.readFile(req, &skips, func(repo string, r history.Record) error { return e.add(ctx, repo, r) })
	} else {
		err = e.readForge(ctx, req)
	}
	if err == nil {
		err = e.flush(ctx)
	}
	total := Estimate{DryRun: true}
	for named, s := range e.shares {
		if read.narrow && named != "" && named != s.repo {
			skips.count(string(history.OtherRepo), s.sum.Threads)
			continue
		}
		if err == nil && e.first("repo", s.repo) {
			err = e.addWaiting(ctx, s)
		}
		skips.add(s.skips)
		total.Threads, total.Findings = total.Threads+s.sum.Threads, total.Findings+s.sum.Findings
		total.Tokens, total.USD = total.Tokens+s.sum.Tokens, total.USD+s.sum.USD
	}
	total.Priced = total.USD > 0 || total.Tokens == 0 || im.Config.Embedding.Local()
	total.Skipped, total.Problems = skips.Skipped, firstProblems(skips.Problems)
	return total, err
}

// first reports whether the key is seen for the first time.
func (e *estimator) first(key ...string) bool {
	var parts [3]string
	copy(parts[:], key)
	hash := maphash.Comparable(e.seed, parts)
	_, seen := e.seen[hash]
	e.seen[hash] = struct{}{}
	return !seen
}

// storedRepo has an ID of 0 if nothing is stored for the repo.
func (e *estimator) storedRepo(ctx context.Context, name string) (store.Repo, error) {
	stored, err := e.Store.Repo(ctx, name)
	if fault.Is(err, fault.NotFound) {
		stored.Name, err = repo.Name(name)
	}
	return stored, err
}

func (e *estimator) readForge(ctx context.Context, req Request) error {
	repo, err := e.storedRepo(ctx, req.Repo)
	if err != nil {
		return err
	}
	client, err := e.Forge(repo.Name)
	if err != nil {
		return err
	}
	var since time.Time
	if !req.Full {
		if since, err = e.Store.ImportMark(ctx, repo, e.importSettings(repo.Name)); err != nil {
			return err
		}
	}
	e.shareOf(repo.Name, repo.Name)
	for page, read := "", 0; ; {
		comments, next, err := client.Comments(ctx, repo.Name, since, page)
		if err != nil {
			return err
		}
		for _, r := range ForgeOptions(e.Config, repo.Name).Comments(comments) {
			if err := e.add(ctx, repo.Name, r); err != nil {
				return err
			}
		}
		if read += len(comments); req.Progress != nil {
			req.Progress(read)
		}
		if page = next; page == "" {
			return nil
		}
	}
}

func (e *estimator) shareOf(named, repo string) *share {
	if e.shares[named] == nil {
		e.shares[named] = &share{repo: repo, skips: NewResult()}
	}
	return e.shares[named]
}

func (e *estimator) add(ctx context.Context, repo string, r history.Record) error {
	s := e.shareOf(r.Repo, repo)
	switch {
	case r.Thread == nil:
		s.skips.skip(r)
	case e.first("thread", r.Repo, r.ThreadID):
		if s.sum.Threads++; e.first("finding", r.Repo, r.Thread.Fingerprint) {
			s.pending = append(s.pending, store.Finding{Fingerprint: r.Thread.Fingerprint, Path: r.Thread.File, QuotedCode: r.Thread.QuotedCode})
			e.pending++
		}
	case !r.Revisable:
		s.skips.skip(duplicate(r))
	}
	if e.pending < estimateBatch {
		return nil
	}
	return e.flush(ctx)
}

// flush prices the pending findings that are not stored yet.
func (e *estimator) flush(ctx context.Context) error {
	for _, s := range e.shares {
		if len(s.pending) == 0 {
			continue
		}
		repo, err := e.storedRepo(ctx, s.repo)
		if err != nil {
			return err
		}
		fingerprints := make([]string, len(s.pending))
		for i, f := range s.pending {
			fingerprints[i] = f.Fingerprint
		}
		stored, err := e.Store.StoredFingerprints(ctx, repo, fingerprints)
		if err != nil {
			return err
		}
		e.price(s, slices.DeleteFunc(s.pending, func(f store.Finding) bool { return slices.Contains(stored, f.Fingerprint) }))
		s.pending = nil
	}
	e.pending = 0
	return nil
}

// addWaiting prices the repo's stored findings that have no vector.
func (e *estimator) addWaiting(ctx context.Context, s *share) error {
	repo, err := e.storedRepo(ctx, s.repo)
	if err != nil || repo.ID == 0 {
		return err
	}
	for afterID := int64(0); ; {
		findings, err := e.Store.FindingsWithoutVector(ctx, repo, e.Models.ConfiguredSpace().Key, afterID, estimateBatch)
		if err != nil || len(findings) == 0 {
			return err
		}
		afterID = findings[len(findings)-1].ID
		e.price(s, findings)
	}
}

func (e *estimator) price(s *share, findings []store.Finding) {
	var texts []scrub.Text
	for _, f := range findings {
		if e.Config.Privacy.Withholds(f.Path) {
			continue
		}
		if s.sum.Findings++; e.first("text", s.repo, f.QuotedCode.String()) {
			texts = append(texts, f.QuotedCode)
		}
	}
	tokens, usd := e.Models.EstimateEmbedding(texts)
	s.sum.Tokens, s.sum.USD = s.sum.Tokens+tokens, s.sum.USD+usd
}
