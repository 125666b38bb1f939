package review

import (
	"encoding/json"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/team"
)

// FileStatus is what became of one file of a diff.
type FileStatus string

// Every file ends as one of these.
const (
	FileReviewed FileStatus = "reviewed"
	FileSkipped  FileStatus = "skipped"
	FileFailed   FileStatus = "failed"
)

// NoModel is why a file is skipped when nothing was there to read it.
const NoModel = "no model ran"

// File is one file of the diff.
type File struct {
	Path    string     `json:"path"`
	OldPath string     `json:"old_path,omitempty"`
	Status  FileStatus `json:"status"`
	Reason  string     `json:"reason"`
}

// Stats says what a review did.
type Stats struct {
	Model        string `json:"model"` // empty when no model ran
	Linter       bool   `json:"linter"`
	ModelCalls   int    `json:"model_calls"`
	InputTokens  int    `json:"input_tokens"`
	OutputTokens int    `json:"output_tokens"`
	// GivenUp names, with spaces between, what some call had to do without:
	// output_tokens, schema, system_role or tools.
	GivenUp string `json:"given_up"`
	// LinterWarning is set if none of a linter's paths could be matched with a file.
	LinterWarning string `json:"linter_warning,omitempty"`
	// Dropped counts a linter's findings about code that is not in the diff.
	Dropped    int `json:"dropped"`
	Duplicates int `json:"duplicates"`
	// Refuted counts the model's findings that verification dropped.
	Refuted int `json:"refuted"`
	// BelowFloor counts the findings that are less severe than the team's min_severity.
	BelowFloor int `json:"below_floor"`
	// Unread counts the files that were worth a review, but whose diff is missing
	// or that a linter could not check.
	Unread int `json:"unread"`
	// Posted counts new inline comments.
	Posted int `json:"posted"`
	// SemanticRecall is injected, no_matches, empty_change, error or off.
	SemanticRecall string       `json:"semantic_recall"`
	RecallError    *fault.Error `json:"semantic_recall_error,omitempty"`
	// RecallNotice is set if nothing is stored for the repo, as when its name is mistyped.
	RecallNotice *fault.Error `json:"semantic_recall_notice,omitempty"`
	// Unshown counts the precedents and broken rules that were left out for lack of room.
	Unshown int `json:"unshown"`
	// SemanticWrite is queued, upserted=N, error or off.
	SemanticWrite string `json:"semantic_write"`
}

// Result is what the review stage stores: for the post stage, for people,
// and for the next attempt or the next push to build on.
type Result struct {
	URL     string     `json:"url,omitempty"`
	Summary scrub.Text `json:"summary"`
	// Findings holds all that are open on the change, from earlier pushes too.
	Findings []Finding `json:"findings"`
	// Unplaced holds the findings that no line could be found for.
	Unplaced []Finding `json:"unplaced,omitempty"`
	// Minor holds the findings under the team's floor, so that a later push still counts them.
	Minor   []Finding    `json:"minor,omitempty"`
	Refuted []Refutation `json:"refuted,omitempty"`
	// Team is the settings that the review ran with, without their instructions.
	Team    team.Settings        `json:"team,omitzero"`
	Notices []scrub.Text         `json:"notices,omitempty"`
	Fixed   []finding.Finding    `json:"fixed"`
	Files   []File               `json:"files"`
	Stats   Stats                `json:"stats"`
	Seen    map[string]plan.Seen `json:"seen,omitempty"`
	// Failure is why some file failed. What was found is still posted.
	Failure *fault.Error `json:"failure,omitempty"`
}

// RefutedFindings returns what verification dropped, as people see it.
func (r Result) RefutedFindings() []finding.Refuted {
	shown := make([]finding.Refuted, len(r.Refuted))
	for i, f := range r.Refuted {
		shown[i] = finding.Refuted{Finding: f.Finding.Finding, Reason: f.Reason}
	}
	return shown
}

// DecodeResult reads a stored result; none gives an empty one.
func DecodeResult(raw json.RawMessage) (result Result, err error) {
	if raw != nil {
		err = json.Unmarshal(raw, &result)
	}
	return result, err
}
