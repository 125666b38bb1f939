package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/review"
	"precedent/store"
)

// Review is a review as people and programs see it. It is clean only if its
// Status is done, a model or a linter ran, no file is unread, and it has no findings,
// placed or not.
type Review struct {
	ID      int64        `json:"id"` // 0 for a review that was not stored
	Repo    string       `json:"repo"`
	PR      int          `json:"pr"`
	HeadSHA string       `json:"head_sha"`
	Status  store.Status `json:"status"`
	// Error says why the review failed, or what it is waiting out.
	Error     *fault.Error `json:"error"`
	CreatedAt time.Time    `json:"created_at"`
	// Background is set if nobody waits for it.
	Background bool `json:"background"`

	URL      string            `json:"url"` // of the posted summary
	Summary  scrub.Text        `json:"summary"`
	Findings []finding.Finding `json:"findings"`
	// Unplaced are findings that no line could be found for.
	Unplaced []finding.Finding `json:"unplaced"`
	// Refuted are the model's findings that a second call showed to be wrong. They fail no gate.
	Refuted []RefutedFinding `json:"refuted"`
	// Dismissed holds the fingerprints of the Findings that the team has turned down on this pull request.
	Dismissed  []string            `json:"dismissed"`
	Fixed      []finding.Finding   `json:"fixed"` // raised earlier on this pull request, in code that is gone
	Precedents []finding.Precedent `json:"precedents"`
	Rules      []finding.Rule      `json:"rules"`
	Files      []ReviewFile        `json:"files"`
	Stats      ReviewStats         `json:"stats"`
	// Notices are short lines on what the review lacked or left out, for every output to print.
	Notices []scrub.Text `json:"notices"`
}

// The parts of a Review.
type (
	// ReviewFile is one file of the diff.
	ReviewFile = review.File
	// FileStatus is what became of one file of a diff.
	FileStatus = review.FileStatus
	// RefutedFinding is a finding with the reason for which it was dropped.
	RefutedFinding = finding.Refuted
	// ReviewStats says what a review did.
	ReviewStats = review.Stats
)

// Every file ends as one of these.
const (
	FileReviewed = review.FileReviewed
	FileSkipped  = review.FileSkipped
	FileFailed   = review.FileFailed
)

// semanticOff is the state of recall or of embedding when it had no part in a review.
const semanticOff = "off"

func showReview(row store.Review, r review.Result) Review {
	shown := Review{
		ID: row.ID, Repo: row.Repo, PR: row.PR, HeadSHA: row.HeadSHA, Status: row.Status, Error: row.Error, CreatedAt: row.CreatedAt,
		Background: row.Background, URL: r.URL, Summary: r.Summary, Stats: r.Stats,
		Findings:   []finding.Finding{},
		Unplaced:   []finding.Finding{},
		Refuted:    r.RefutedFindings(),
		Notices:    append([]scrub.Text{}, r.Notices...),
		Dismissed:  []string{},
		Fixed:      append([]finding.Finding{}, r.Fixed...),
		Precedents: []finding.Precedent{},
		Rules:      []finding.Rule{},
		Files:      append([]ReviewFile{}, r.Files...),
	}
	for _, f := range r.Findings {
		shown.Findings = append(shown.Findings, f.Finding)
	}
	for _, f := range r.Unplaced {
		shown.Unplaced = append(shown.Unplaced, f.Finding)
	}
	shown.Stats.SemanticRecall = cmp.Or(r.Stats.SemanticRecall, semanticOff)
	shown.Stats.SemanticWrite = semanticOff
	return shown
}

// ReviewByID returns a stored review, as far as it has come.
func (p *Pipeline) ReviewByID(ctx context.Context, id int64) (Review, error) {
	row, err := p.store.Review(ctx, id)
	if err != nil {
		return Review{}, err
	}
	result, err := review.DecodeResult(row.Result)
	if err != nil || row.Result == nil {
		return showReview(row, result), err
	}
	shown := showReview(row, result)
	repo, err := p.store.Repo(ctx, row.Repo)
	if err != nil {
		return Review{}, err
	}
	grounds, err := p.groundsOf(ctx, repo, id, result)
	if err != nil {
		return Review{}, err
	}
	shown.Precedents, shown.Rules = grounds.Precedents, grounds.Rules
	known, err := p.store.PullOccurrences(ctx, repo, row.PR)
	if err != nil {
		return Review{}, err
	}
	for _, f := range shown.Findings {
		if review.Dismissed(known, f) {
			shown.Dismissed = append(shown.Dismissed, f.Fingerprint)
		}
	}
	written, err := p.store.VectorWriteStatus(ctx, id)
	shown.Stats.SemanticWrite = cmp.Or(written, semanticOff)
	return shown, err
}

// groundsOf returns a review's precedents and rules as they stand today, with those marked that a finding rests on.
func (p *Pipeline) groundsOf(ctx context.Context, repo store.Repo, id int64, result review.Result) (g finding.Grounds, err error) {
	if g.Precedents, err = p.store.ReviewPrecedents(ctx, repo, id); err != nil {
		return g, err
	}
	g.Rules, err = p.store.ReviewRules(ctx, repo, id, result.Team.Narrow(p.cfg.Privacy).Withholds)
	var findings []finding.Finding
	for _, f := range slices.Concat(result.Findings, result.Unplaced) {
		findings = append(findings, f.Finding)
	}
	g.MarkApplied(findings)
	return g, err
}

// Reviews lists reviews newest first, without their precedents or the state of
// their vectors. A repo of "" means any; beforeID is 0 for the first page.
func (p *Pipeline) Reviews(ctx context.Context, name string, beforeID int64, limit int) (reviews []Review, err error) {
	if name != "" {
		if name, err = repo.Name(name); err != nil {
			return nil, err
		}
	}
	rows, err := p.store.Reviews(ctx, name, beforeID, limit)
	reviews = make([]Review, len(rows))
	for i, row := range rows {
		result, err := review.DecodeResult(row.Result)
		if err != nil {
			return nil, err
		}
		reviews[i] = showReview(row, result)
	}
	return reviews, err
}
