package config

import (
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
)

func TestRetentionRuleThatWouldMisfireIsRefused(t *testing.T) {
	t.Parallel()
	year := Duration{365 * 24 * time.Hour}
	for rule, key := range map[Retention]string{
		{OlderThan: year}:                                 "repo",
		{Repo: "acme", OlderThan: year}:                   "repo",
		{Repo: "acme/[", OlderThan: year}:                 "repo",
		{Repo: "acme/*"}:                                  "older_than",
		{Repo: "*", OlderThan: year, Every: Duration{-1}}: "every",
	} {
		err := validateRetention([]Retention{{Repo: "*", OlderThan: year}, rule})
		if !fault.Is(err, fault.ConfigInvalid) || !strings.HasPrefix(err.Error(), "retention[2]."+key) {
			t.Errorf("%+v: got %v", rule, err)
		}
	}
}
