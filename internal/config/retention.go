package config

import (
	"cmp"
	"fmt"
	"time"

	"precedent/internal/repo"
)

// Retention purges what is old in the repos that match a glob.
type Retention struct {
	Repo      string   `toml:"repo"`
	OlderThan Duration `toml:"older_than"`
	Every     Duration `toml:"every"`
}

// Covers reports whether the rule applies to a repo. "*" covers them all.
func (r Retention) Covers(name string) bool { return r.Repo == "*" || repo.Matches(name, r.Repo) }

// Period is how often the rule runs: daily, unless it says.
func (r Retention) Period() time.Duration { return cmp.Or(r.Every.Duration, 24*time.Hour) }

func validateRetention(rules []Retention) error {
	for i, rule := range rules {
		key := fmt.Sprintf("retention[%d].", i+1)
		switch {
		case rule.Repo != "*" && !repo.ValidGlob(rule.Repo):
			return invalid(key+"repo", "is %q, which matches no repo", rule.Repo).WithHint(`write it like "acme/shop", "acme/*", "work/**" for a whole [[forge]], or "*"`)
		case rule.OlderThan.Duration <= 0:
			return invalid(key+"older_than", "must be set, and above zero").WithHint(`write it like "365d"`)
		case rule.Every.Duration < 0:
			return invalid(key+"every", "cannot be negative").WithHint(`write it like "24h"`)
		}
	}
	return nil
}
