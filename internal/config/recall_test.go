package config

import (
	"math"
	"strings"
	"testing"
)

func TestRecallSettingsAreCheckedByName(t *testing.T) {
	t.Parallel()
	for key, spoil := range map[string]func(*Recall){
		"recall.min_confidence": func(r *Recall) { r.MinConfidence = math.NaN() },
		"recall.max_precedents": func(r *Recall) { r.MaxPrecedents = mostPrecedents + 1 },
		"recall.max_tokens":     func(r *Recall) { r.MaxTokens = 0 },
		"recall.timeout":        func(r *Recall) { r.Timeout.Duration = 0 },
	} {
		settings := defaultRecall()
		spoil(&settings)
		if err := settings.validate(); err == nil || !strings.HasPrefix(err.Error(), key) {
			t.Errorf("got %v, want an error that names %s", err, key)
		}
	}
}
