package recall

import "math"

// Regression is a logistic regression on some of the signals.
type Regression struct {
	Bias    float64
	Weights Signals
}

// Model judges whether a finding that is not repeated still bears on a change.
type Model struct {
	// Related is the chance that the finding makes a point that a reviewer would
	// make here, given that the two pieces of code have something to do with each other.
	Related Regression
	// Kin is the chance that they have. It knows nothing of paths, so that new
	// code in a much discussed file does not draw all that was said there.
	Kin Regression
}

// Fitted is the model in use, as the fit command printed it.
var Fitted = Model{
	Related: Regression{Bias: -5.87, Weights: Signals{
		codeWords:      0.79,
		syntax:         0.95,
		alignment:      0.34,
		vectorStandout: 0.10,
		commentOnCode:  4.27,
		commentOnPath:  1.88,
		pathShared:     0.70,
		sameType:       3.19,
		sameRole:       0.59,
	}},
	Kin: Regression{Bias: -1.95, Weights: Signals{
		codeWords:     35.61,
		syntax:        1.09,
		alignment:     0.60,
		commentOnCode: 21.42,
		sharedWeight:  -2.75,
		findingSize:   0.83,
	}},
}

// Signals are cut off here, past which the data that fitted them says nothing.
const (
	maxAlignment = 20
	maxStandout  = 4
)

func (r Regression) logit(signals Signals) float64 {
	logit := r.Bias
	for i, weight := range r.Weights {
		logit += weight * signals[i]
	}
	return logit
}

// Chance applies the regression.
func (r Regression) Chance(signals Signals) float64 { return sigmoid(r.logit(signals)) }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Judge sets a candidate's Confidence: the chance that it is related to the
// part, or that its code is repeated there. It also sets its Score.
func (m Model) Judge(c *Candidate) {
	// The model was fitted on histories of up to this size. The best of a
	// larger one looks better by chance alone.
	const fittedFindings, crowding = 250, 0.35
	findings := float64(len(c.scan.findings))
	// Related was fitted on candidates akin or not, so it is too low for those that are.
	const givenKin = 0.3
	c.related = sigmoid(m.Related.logit(c.Signals) + givenKin - crowding*math.Log(max(findings/fittedFindings, 1)))
	c.repeated = c.repeatChance()

	// However small the repo, a word or two in common is no reason to speak.
	const enoughCosine = 0.14
	sharedFloor := [...]float64{0, 0.2, 0.8, 1}
	floor := min((c.Signals[codeWords]+c.Signals[commentOnCode])/enoughCosine, 1) * sharedFloor[min(c.shared, len(sharedFloor)-1)]
	c.Confidence = either(c.related*m.Kin.Chance(c.Signals)*floor, c.repeated)
	// Among repeats that are all but certain, the longer comes first.
	c.Score = either(c.related, c.repeated) + c.repeated*c.repeat.evidence/100
}

func (c *Candidate) repeatChance() float64 {
	return c.repeat.chance(float64(len(c.scan.findings)) * float64(len(c.part.tokens)))
}

func either(a, b float64) float64 { return 1 - (1-a)*(1-b) }
