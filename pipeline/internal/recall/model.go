package recall

import "math"

// Model is a logistic regression from signals to the chance that a finding
// makes a point that a reviewer would make again.
type Model struct {
	Bias    float64
	Weights Signals
}

// Fitted is the model in use. Package fit prints it.
var Fitted = Model{Bias: -4, Weights: Signals{1, 3, 0.3, 3, 2, 0.3, 0.3, 0.05}}

// Chance applies the model.
func (m Model) Chance(signals Signals) float64 {
	logit := m.Bias
	for i, weight := range m.Weights {
		logit += weight * signals[i]
	}
	return sigmoid(logit)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Judge sets a candidate's Confidence and Score.
func (m Model) Judge(c *Candidate) {
	c.related = m.Chance(c.Signals)
	// A path or a vector alone is no reason to speak: the changed lines
	// themselves must have something of the finding's code.
	const enoughShared = 1.0
	related := c.related * min(c.shared/enoughShared, 1)
	c.Confidence = 1 - (1-related)*(1-c.repeated)
	c.Score = 1 - (1-c.related)*(1-c.repeated) + c.repeated*c.repeat.evidence/100
}

// chance is how likely it is that the repeat is no accident. The more places
// that one could arise, the more evidence it takes.
func (r repeat) chance(findings, tokens int) float64 {
	if r.evidence <= 0 {
		return 0
	}
	even := 2 + 0.6*math.Log(float64(findings*tokens))
	return sigmoid(6 * math.Log(r.evidence/even))
}
