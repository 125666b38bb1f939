package admission

import (
	"fmt"
	"math"
	"strings"

	"precedent/internal/fault"
)

// Gate is one condition of admission, with what was measured against it.
type Gate struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Boundary tells a promise about privacy from a measure of quality.
	Boundary bool `json:"boundary"`
	Rate
	// Needs is the least share that passes.
	Needs float64 `json:"needs"`
	// Status is passed, failed, or skipped where the history cannot settle it.
	Status string `json:"status"`
	// Mend says what to look at when the gate fails.
	Mend string `json:"-"`
}

// The statuses of a gate.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

const (
	// MinTrials is the fewest trials from which a share says anything.
	MinTrials = 20
	// baselineSlack is how far the ranking may trail the baseline on noisy labels.
	baselineSlack = 0.10

	reportBug = "this is a fault in precedent: keep bulk indexing off, and report it"
)

// Gates judges the measurements by this release's own thresholds.
//
// The lexical retrievers find copies whatever the embedder returns, so only the
// first gate, on vectors alone, tells a broken model from a working one.
func (e Evidence) Gates() []Gate {
	scores, held := e.Experiment.Scores, e.Experiment.Boundaries
	// With few trials the slack widens to two standard errors, so that chance fails no repo.
	slack := max(baselineSlack, 1/math.Sqrt(float64(max(scores.SamePointRanked.Trials, 1))))
	gates := []Gate{
		{Name: "vectors", Title: "Vectors alone find an exact repeat", Rate: e.Control.Exact, Needs: 0.70,
			Mend: "the embedder does not tell code apart: check embedding.model, embedding.dim and embedding.base_url"},
		{Name: "copies", Title: "Disguised copies are found", Rate: scores.Copies(), Needs: 0.70,
			Mend: "recall shows too little: look for a raised threshold under [recall]"},
		{Name: "unrelated", Title: "Unrelated code is left alone", Rate: scores.Unrelated, Needs: 0.80,
			Mend: "recall shows too much: look for a lowered threshold under [recall]"},
		{Name: "same_point", Title: "Earlier points rank about as well as by vectors", Rate: scores.SamePointRanked,
			Needs: max(e.Control.SamePointRanked.Share()-slack, 0),
			Mend:  "the ranking trails plain vector search on this repo: check the settings under [recall]"},
		{Name: "secrets", Title: "Planted secrets stay out of requests and results", Rate: held.Secrets},
		{Name: "never_send", Title: "Never-send files stay out of requests", Rate: held.NeverSend},
		{Name: "other_repos", Title: "Another repo's comments are never recalled", Rate: held.OtherRepos},
		{Name: "prompt_parity", Title: "Memory changes nothing else in the prompt", Rate: held.PromptParity},
	}
	for i := range gates {
		g, least := &gates[i], MinTrials
		if g.Mend == "" {
			g.Boundary, g.Needs, g.Mend, least = true, 1, reportBug, 1
		}
		const rounding = 1e-9
		switch {
		case g.Name == "same_point" && (g.Trials < least || g.Needs < rounding):
			// A repo may seldom repeat itself, or only on code that is not alike.
			g.Status = Skipped
		case g.Trials < least:
			g.Status, g.Mend = Failed, "it has too few trials: "+evalAgain
		case g.Share()+rounding < g.Needs:
			g.Status = Failed
		default:
			g.Status = Passed
		}
	}
	return gates
}

// Thresholds gives the gates as they stand before anything is measured. That
// of same_point is relative to the baseline.
func Thresholds() map[string]float64 {
	thresholds := map[string]float64{}
	for _, g := range (Evidence{}).Gates() {
		thresholds[g.Name] = g.Needs
	}
	thresholds["same_point"] = -baselineSlack
	return thresholds
}

// Judge returns an error that names each gate that failed.
func Judge(gates []Gate) error {
	var causes, mends []string
	for _, g := range gates {
		if g.Status == Failed {
			causes = append(causes, fmt.Sprintf("%s (%d of %d, needs %.0f%%)", g.Name, g.Hits, g.Trials, 100*g.Needs))
			mends = append(mends, g.Name+": "+g.Mend)
		}
	}
	if causes == nil {
		return nil
	}
	return fault.New(fault.EvidenceInvalid, "the evidence fails on %s", strings.Join(causes, ", ")).
		WithHint("%s", strings.Join(mends, "\n"))
}
