package recall

import "math"

// Model is a logistic regression from signals to the chance that a finding
// makes a point that a reviewer would make again.
type Model struct {
	Bias    float64
	Weights Signals
}

// Fitted is the model in use, as the fit command printed it.
var Fitted = Model{Bias: -5.94, Weights: Signals{
	codeWords:      0.94,
	syntax:         0.93,
	alignment:      0.31,
	vectorStandout: 0.13,
	commentOnCode:  4.25,
	commentOnPath:  1.95,
	pathShared:     0.69,
	sameType:       3.22,
	sameRole:       0.61,
}}

// Signals are cut off here, past which the data that fitted them says nothing.
const (
	maxAlignment = 20
	maxStandout  = 4
)

func (m Model) logit(signals Signals) float64 {
	logit := m.Bias
	for i, weight := range m.Weights {
		logit += weight * signals[i]
	}
	return logit
}

// Chance applies the model alone.
func (m Model) Chance(signals Signals) float64 { return sigmoid(m.logit(signals)) }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Judge sets a candidate's Confidence: the chance that it is related to the
// part, or that its code is repeated there. It also sets its Score.
func (m Model) Judge(c *Candidate) {
	// The model was fitted on histories of up to this size. The best of a
	// larger one looks better by chance alone.
	const fittedFindings, crowding = 250, 0.35
	findings := float64(len(c.scan.findings))
	c.related = sigmoid(m.logit(c.Signals) - crowding*math.Log(max(findings/fittedFindings, 1)))
	c.repeated = c.repeat.chance(findings * float64(len(c.part.tokens)))

	// A path or a vector alone is no reason to speak: the changed lines must
	// have some of the finding's words.
	const enoughShared = 1.0
	c.Confidence = either(c.related*min(c.shared/enoughShared, 1), c.repeated)
	// Among repeats that are all but certain, the longer comes first.
	c.Score = either(c.related, c.repeated) + c.repeated*c.repeat.evidence/100
}

func either(a, b float64) float64 { return 1 - (1-a)*(1-b) }

// chance is how likely it is that the repeat is no accident. The more places
// there are for an accident, the more evidence it takes.
func (r repeat) chance(places float64) float64 {
	if r.evidence <= 0 {
		return 0
	}
	const steepness = 6
	even := 2 + 0.6*math.Log(places)
	return sigmoid(steepness * math.Log(r.evidence/even))
}
