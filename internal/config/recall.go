package config

import "time"

// Recall tunes which precedents are shown.
type Recall struct {
	// MinConfidence is the threshold under which a precedent is not shown.
	MinConfidence float64 `toml:"min_confidence"`
	// MaxPrecedents bounds the precedents of one hunk.
	MaxPrecedents int `toml:"max_precedents"`
	// MaxTokens bounds the advisory block of one prompt.
	MaxTokens int `toml:"max_tokens"`
	// Timeout bounds each call that embeds a part of the change.
	Timeout Duration `toml:"timeout"`
}

func defaultRecall() Recall {
	return Recall{MinConfidence: 0.15, MaxPrecedents: 5, MaxTokens: 2000, Timeout: Duration{5 * time.Second}}
}

const mostPrecedents = 50

func (r Recall) validate() error {
	switch {
	case !(r.MinConfidence >= 0 && r.MinConfidence <= 1):
		return invalid("recall.min_confidence", "must be from 0 to 1")
	case r.MaxPrecedents < 1 || r.MaxPrecedents > mostPrecedents:
		return invalid("recall.max_precedents", "must be from 1 to %d", mostPrecedents)
	case r.MaxTokens <= 0:
		return invalid("recall.max_tokens", "must be above zero")
	case r.Timeout.Duration <= 0:
		return invalid("recall.timeout", "must be above zero")
	}
	return nil
}
