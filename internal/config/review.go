package config

import (
	"cmp"
	"os"
	"time"
)

// Review says which chat model reviews a diff, and within what limits.
type Review struct {
	// Model is empty when no model is to run.
	Model   string `toml:"model"`
	BaseURL string `toml:"base_url"`

	// Verify has a second call try to refute each of the model's findings.
	Verify bool `toml:"verify"`

	// MaxInputTokens bounds one prompt; a larger diff is split over several calls.
	MaxInputTokens  int `toml:"max_input_tokens"`
	MaxOutputTokens int `toml:"max_output_tokens"`
	// Timeout bounds one call.
	Timeout Duration `toml:"timeout"`

	USDPerMillionInputTokens  float64 `toml:"usd_per_million_input_tokens"`
	USDPerMillionOutputTokens float64 `toml:"usd_per_million_output_tokens"`
	// MaxUSDPerDay is 0 for no ceiling.
	MaxUSDPerDay float64 `toml:"max_usd_per_day"`

	Extra *Extra `toml:"extra"`
}

func defaultReview() Review {
	return Review{MaxInputTokens: 32000, MaxOutputTokens: 8000, Timeout: Duration{5 * time.Minute}}
}

// APIKey is read from the environment at each use, and never kept.
func (Review) APIKey() string {
	return cmp.Or(os.Getenv("PRECEDENT_LLM_API_KEY"), os.Getenv("OPENAI_API_KEY"))
}

// minInputTokens leaves room for the instructions and a few lines of a diff.
const minInputTokens = 2000

func (r Review) validate() error {
	switch {
	case r.MaxInputTokens < minInputTokens:
		return invalid("review.max_input_tokens", "must be at least %d", minInputTokens)
	case r.MaxOutputTokens <= 0:
		return invalid("review.max_output_tokens", "must be above zero")
	case r.Timeout.Duration <= 0:
		return invalid("review.timeout", "must be above zero")
	case !(r.USDPerMillionInputTokens >= 0 && r.USDPerMillionOutputTokens >= 0 && r.MaxUSDPerDay >= 0):
		return invalid("review", "has a price or a ceiling below zero")
	case r.MaxUSDPerDay > 0 && (r.USDPerMillionInputTokens == 0 || r.USDPerMillionOutputTokens == 0):
		return invalid("review.max_usd_per_day", "cannot hold without prices").
			WithHint("set review.usd_per_million_input_tokens and review.usd_per_million_output_tokens")
	}
	return cmp.Or(checkBaseURL("review.base_url", r.BaseURL), r.Extra.validate("review.extra"))
}
