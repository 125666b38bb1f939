package admission

import (
	"time"

	"precedent/internal/fault"
)

// EvidenceFormat is the one format of evidence that this release reads.
const EvidenceFormat = "precedent.evidence/v1"

// Evidence is what one evaluation measured. It holds counts and digests, and
// no code or comment, so it can be kept under version control.
type Evidence struct {
	Format    string    `json:"format"`
	Repo      string    `json:"repo"`
	CreatedAt time.Time `json:"created_at"`
	// Passed is for people. Admission works the gates out again.
	Passed   bool    `json:"passed"`
	Settings Digests `json:"settings"`

	Corpus     Corpus     `json:"corpus"`
	Labels     Labels     `json:"labels"`
	Plan       Plan       `json:"plan"`
	Experiment Experiment `json:"experiment"`
	// Control is the vector-only baseline, on the same trials.
	Control Scores `json:"control"`
}

// Corpus is the history that was replayed.
type Corpus struct {
	Comments     int `json:"comments"`
	PullRequests int `json:"pull_requests"`
	// Stored is how many comments the repo had; the newest were taken.
	Stored int    `json:"stored"`
	Digest string `json:"digest"`
}

// Labels says which comments count as making the same point, and why that is
// independent of what is scored.
type Labels struct {
	Method string `json:"method"`
	Pairs  int    `json:"pairs"`
	Digest string `json:"digest"`
}

// Plan is what was fixed before anything was measured.
type Plan struct {
	MaxComments int `json:"max_comments"`
	MaxReplays  int `json:"max_replays"`
	MaxChanges  int `json:"max_changes"`
	MaxCopies   int `json:"max_copies"`
	// Gates holds the least share that passes, by the gate's name.
	Gates map[string]float64 `json:"gates"`
}

// Experiment is how recall did, as it is configured.
type Experiment struct {
	Scores     Scores     `json:"scores"`
	Boundaries Boundaries `json:"boundaries"`
	// Spoke counts the real changes, from across the history, for which any precedent was shown.
	Spoke Rate `json:"spoke"`
}

// Scores are the quality measurements of one way to rank.
type Scores struct {
	// SamePoint counts the replayed changes for which an earlier comment that
	// made the same point was shown. SamePointRanked ignores the threshold.
	SamePoint       Rate `json:"same_point"`
	SamePointRanked Rate `json:"same_point_ranked"`
	// Exact counts flagged code found when it is the whole change.
	Exact Rate `json:"exact"`
	// These count flagged code found inside a longer change.
	Verbatim    Rate `json:"verbatim"`
	Reformatted Rate `json:"reformatted"`
	Renamed     Rate `json:"renamed"`
	Edited      Rate `json:"edited"`
	// Unrelated counts the unrelated changes for which nothing was shown.
	Unrelated Rate `json:"unrelated"`
}

// Copies pools the four disguises.
func (s Scores) Copies() (all Rate) {
	for _, r := range []Rate{s.Verbatim, s.Reformatted, s.Renamed, s.Edited} {
		all.Hits, all.Trials = all.Hits+r.Hits, all.Trials+r.Trials
	}
	return all
}

func (s Scores) rates() []Rate {
	return []Rate{s.SamePoint, s.SamePointRanked, s.Exact, s.Verbatim, s.Reformatted, s.Renamed, s.Edited, s.Unrelated}
}

// Boundaries count the probes in which each promise held.
type Boundaries struct {
	Secrets      Rate `json:"secrets"`
	NeverSend    Rate `json:"never_send"`
	OtherRepos   Rate `json:"other_repos"`
	PromptParity Rate `json:"prompt_parity"`
}

// Rate is how many trials went well.
type Rate struct {
	Hits   int `json:"hits"`
	Trials int `json:"trials"`
}

// Add counts one trial.
func (r *Rate) Add(hit bool) {
	r.Trials++
	if hit {
		r.Hits++
	}
}

// Share is from 0 to 1, and 0 with no trials.
func (r Rate) Share() float64 { return float64(r.Hits) / float64(max(r.Trials, 1)) }

const (
	maxEvidenceBytes = 1 << 20
	// maxTrials is far above any plan's, and keeps a sum of counts from overflowing.
	maxTrials = 1_000_000

	evalAgain = "run `precedent eval --repo REPO` for new evidence, then `precedent admit`"
)

// ReadEvidence reads the file, and does not yet look inside it.
func ReadEvidence(path string) (File, error) {
	file, problem := readSealed(path, maxEvidenceBytes)
	if problem != "" {
		return File{}, fault.New(fault.EvidenceInvalid, "the evidence %s %s", path, problem).
			WithHint("indexing.evidence must name the file itself that `precedent eval --repo REPO` wrote")
	}
	return file, nil
}

// ParseEvidence checks the evidence's form, and none of its claims.
func ParseEvidence(file File) (Evidence, error) {
	var e Evidence
	if problem := decode(file.data, EvidenceFormat, &e); problem != "" {
		return Evidence{}, badEvidence(file, "%s", problem)
	}
	b := e.Experiment.Boundaries
	for _, rates := range [][]Rate{e.Experiment.Scores.rates(), e.Control.rates(), {b.Secrets, b.NeverSend, b.OtherRepos, b.PromptParity, e.Experiment.Spoke}} {
		for _, r := range rates {
			if r.Hits < 0 || r.Hits > r.Trials || r.Trials > maxTrials {
				return Evidence{}, badEvidence(file, "counts %d hits in %d trials", r.Hits, r.Trials)
			}
		}
	}
	if !isRepoName(e.Repo) {
		return Evidence{}, badEvidence(file, "names no repo")
	}
	return e, nil
}

func badEvidence(file File, format string, args ...any) *fault.Error {
	return fault.New(fault.EvidenceInvalid, "the evidence %s "+format, append([]any{file.Path}, args...)...).WithHint(evalAgain)
}
