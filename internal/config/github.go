package config

import (
	"os"
	"time"
)

// GitHub says how to reach the forge, and what to do there unasked.
type GitHub struct {
	// APIURL is empty for github.com.
	APIURL string `toml:"api_url"`
	// AppID, when set, makes precedent act as that App, and not by token.
	AppID int64 `toml:"app_id"`
	// AppKeyFile holds the App's private key. PRECEDENT_GITHUB_APP_KEY overrides it.
	AppKeyFile string `toml:"app_key_file"`

	// Repos are the globs, such as "acme/*", of the repos that webhooks and the
	// sweep may act on. Empty allows none.
	Repos        []string `toml:"repos"`
	ReviewDrafts bool     `toml:"review_drafts"`
	ReviewBots   bool     `toml:"review_bots"`
	// TrustStrangers lets people with no tie to a repo add to its memory.
	TrustStrangers bool `toml:"trust_strangers"`
	// CommitStatus has each posted review set a status on its commit. An open
	// finding of StatusGate's severity fails it; "" is high, and "none" is no severity.
	CommitStatus bool   `toml:"commit_status"`
	StatusGate   string `toml:"status_gate"`

	// SweepEvery is how often to look for missed deliveries; 0 is never.
	SweepEvery Duration `toml:"sweep_every"`
	// WriteInterval is the least time between two writes of one process.
	WriteInterval Duration `toml:"write_interval"`
}

func defaultGitHub() GitHub {
	return GitHub{SweepEvery: Duration{15 * time.Minute}, WriteInterval: Duration{time.Second}}
}

// Token is read from the environment.
func (g GitHub) Token() string { return g.forge().Token() }

// Allows reports whether the repo is on the allow-list.
func (g GitHub) Allows(name string) bool { return g.forge().allows(name) }

func (g GitHub) forge() Forge {
	return Forge{
		Kind: KindGitHub, URL: g.APIURL, TokenEnv: "GITHUB_TOKEN", WebhookSecretEnv: "PRECEDENT_WEBHOOK_SECRET",
		Repos: g.Repos, ReviewDrafts: g.ReviewDrafts, ReviewBots: g.ReviewBots, TrustStrangers: g.TrustStrangers,
		CommitStatus: g.CommitStatus, StatusGate: g.StatusGate, SweepEvery: &g.SweepEvery, WriteInterval: &g.WriteInterval,
	}
}

// AppKey is the App's private key, if the environment holds it.
func (GitHub) AppKey() string { return os.Getenv("PRECEDENT_GITHUB_APP_KEY") }

func (g GitHub) validate() error {
	switch {
	case g.AppID < 0:
		return invalid("github.app_id", "must be above zero")
	case g.AppID == 0 && g.AppKeyFile != "":
		return invalid("github.app_key_file", "is set without github.app_id").
			WithHint("the App's settings page shows its id")
	}
	return checkURL("github.api_url", g.APIURL)
}
