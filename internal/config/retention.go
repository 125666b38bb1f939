package config

// Retention purges old findings of the repos that match a glob.
type Retention struct {
	Repo      string   `toml:"repo"`
	OlderThan Duration `toml:"older_than"`
	Every     Duration `toml:"every"`
}

func validateRetention(rules []Retention) error { return nil }
