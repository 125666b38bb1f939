package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/plan"
	"precedent/store"
)

// Review is a review as people and programs see it. It is clean only if its
// Status is done, a model or a linter ran, no file is unread, and it has no findings.
type Review struct {
	ID      int64        `json:"id"` // 0 for a review that was not stored
	Repo    string       `json:"repo"`
	PR      int          `json:"pr"`
	HeadSHA string       `json:"head_sha"`
	Status  store.Status `json:"status"`
	// Error says why the review failed, or what it is waiting out.
	Error     *fault.Error `json:"error"`
	CreatedAt time.Time    `json:"created_at"`

	URL        string              `json:"url"` // of the posted summary
	Summary    scrub.Text          `json:"summary"`
	Findings   []finding.Finding   `json:"findings"`
	Fixed      []finding.Finding   `json:"fixed"` // raised earlier on this pull request, in code that is gone
	Precedents []finding.Precedent `json:"precedents"`
	Files      []ReviewFile        `json:"files"`
	Stats      ReviewStats         `json:"stats"`
}

// FileStatus is what became of one file of a diff.
type FileStatus string

// Every file ends as one of these.
const (
	FileReviewed FileStatus = "reviewed"
	FileSkipped  FileStatus = "skipped"
	FileFailed   FileStatus = "failed"
)

// ReviewFile is one file of the diff.
type ReviewFile struct {
	Path    string     `json:"path"`
	OldPath string     `json:"old_path,omitempty"`
	Status  FileStatus `json:"status"`
	Reason  string     `json:"reason"`
}

// ReviewStats says what a review did.
type ReviewStats struct {
	Model        string `json:"model"` // empty when no model ran
	Linter       bool   `json:"linter"`
	ModelCalls   int    `json:"model_calls"`
	InputTokens  int    `json:"input_tokens"`
	OutputTokens int    `json:"output_tokens"`
	// Dropped counts findings whose code is not in the diff.
	Dropped    int `json:"dropped"`
	Duplicates int `json:"duplicates"`
	// Unread counts the files that were worth a review, but for which GitHub gave no diff.
	Unread int `json:"unread"`
	// Posted counts new inline comments.
	Posted int `json:"posted"`
	// SemanticRecall is injected, no_matches, empty_change, error or off.
	SemanticRecall string       `json:"semantic_recall"`
	RecallError    *fault.Error `json:"semantic_recall_error,omitempty"`
	// SemanticWrite is queued, upserted=N, error or off.
	SemanticWrite string `json:"semantic_write"`
}

// semanticOff is the state of recall or of embedding when it had no part in a review.
const semanticOff = "off"

// reviewResult is what the review stage stores: for the post stage, for people,
// and for the next attempt or the next push to build on.
type reviewResult struct {
	URL     string     `json:"url,omitempty"`
	Summary scrub.Text `json:"summary"`
	// Findings holds all that are open on the change, from earlier pushes too.
	Findings []placedFinding      `json:"findings"`
	Fixed    []finding.Finding    `json:"fixed"`
	Files    []ReviewFile         `json:"files"`
	Stats    ReviewStats          `json:"stats"`
	Seen     map[string]plan.Seen `json:"seen,omitempty"`
	// Failure is why some file failed. What was found is still posted.
	Failure *fault.Error `json:"failure,omitempty"`
}

// decodeResult reads a stored result; none gives an empty one.
func decodeResult(raw json.RawMessage) (result reviewResult, err error) {
	if raw != nil {
		err = json.Unmarshal(raw, &result)
	}
	return result, err
}

func (r reviewResult) shown(row store.Review) Review {
	review := Review{
		ID: row.ID, Repo: row.Repo, PR: row.PR, HeadSHA: row.HeadSHA, Status: row.Status, Error: row.Error, CreatedAt: row.CreatedAt,
		URL: r.URL, Summary: r.Summary, Stats: r.Stats,
		Findings:   []finding.Finding{},
		Fixed:      append([]finding.Finding{}, r.Fixed...),
		Precedents: []finding.Precedent{},
		Files:      append([]ReviewFile{}, r.Files...),
	}
	for _, f := range r.Findings {
		review.Findings = append(review.Findings, f.Finding)
	}
	review.Stats.SemanticRecall = cmp.Or(r.Stats.SemanticRecall, semanticOff)
	review.Stats.SemanticWrite = semanticOff
	return review
}

// ReviewByID returns a stored review, as far as it has come.
func (p *Pipeline) ReviewByID(ctx context.Context, id int64) (Review, error) {
	row, err := p.store.Review(ctx, id)
	if err != nil {
		return Review{}, err
	}
	result, err := decodeResult(row.Result)
	if err != nil || row.Result == nil {
		return result.shown(row), err
	}
	review := result.shown(row)
	repo, err := p.store.Repo(ctx, row.Repo)
	if err != nil {
		return Review{}, err
	}
	if review.Precedents, err = p.store.ReviewPrecedents(ctx, repo, id); err != nil {
		return Review{}, err
	}
	written, err := p.store.VectorWriteStatus(ctx, id)
	review.Stats.SemanticWrite = cmp.Or(written, semanticOff)
	return review, err
}

// Reviews lists reviews newest first, without their precedents or the state of
// their vectors. A repo of "" means any; beforeID is 0 for the first page.
func (p *Pipeline) Reviews(ctx context.Context, repo string, beforeID int64, limit int) (reviews []Review, err error) {
	if repo != "" {
		if repo, err = finding.RepoName(repo); err != nil {
			return nil, err
		}
	}
	rows, err := p.store.Reviews(ctx, repo, beforeID, limit)
	reviews = make([]Review, len(rows))
	for i, row := range rows {
		result, err := decodeResult(row.Result)
		if err != nil {
			return nil, err
		}
		reviews[i] = result.shown(row)
	}
	return reviews, err
}
