package config

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/repo"
)

// The kinds of forge. Gitea's adapter serves Forgejo too.
const (
	KindGitHub = "github"
	KindGitLab = "gitlab"
	KindGitea  = "gitea"
)

// Forge says how to reach one forge, and what to do there unasked. [github] is one with no name.
type Forge struct {
	// Name is the first part of the name of each of its repos.
	Name string `toml:"name"`
	Kind string `toml:"kind"`
	URL  string `toml:"url"`
	// TokenEnv and WebhookSecretEnv name variables of the environment. They have no
	// default, so that no forge is sent a token that was meant for another.
	TokenEnv         string `toml:"token_env"`
	WebhookSecretEnv string `toml:"webhook_secret_env"`

	// The rest are as in GitHub. Repos are globs of paths on the forge, without its name.
	Repos          []string  `toml:"repos"`
	ReviewDrafts   bool      `toml:"review_drafts"`
	ReviewBots     bool      `toml:"review_bots"`
	TrustStrangers bool      `toml:"trust_strangers"`
	CommitStatus   bool      `toml:"commit_status"`
	StatusGate     string    `toml:"status_gate"`
	SweepEvery     *Duration `toml:"sweep_every"`
	WriteInterval  *Duration `toml:"write_interval"`
}

// Token is read from the environment.
func (f Forge) Token() string { return strings.TrimSpace(os.Getenv(f.TokenEnv)) }

// WebhookSecret is read from the environment. It is empty if the forge's webhooks are off.
func (f Forge) WebhookSecret() string { return strings.TrimSpace(os.Getenv(f.WebhookSecretEnv)) }

// Setting returns a key as an error's hint calls it.
func (f Forge) Setting(key string) string {
	switch {
	case f.Name != "":
		return key + " of [[forge]] " + f.Name
	case key == "url":
		return "github.api_url"
	}
	return "github." + key
}

// noGate lets every finding pass, so that a commit status says only whether the review is complete.
const noGate = "none"

// Blocks reports whether an open finding of that severity fails the commit status.
func (f Forge) Blocks(severity finding.Severity) bool {
	gate, err := finding.ParseSeverity(cmp.Or(f.StatusGate, string(finding.High)))
	return err == nil && severity.Rank() >= gate.Rank()
}

// AllForges lists [github], and then each [[forge]] with its defaults filled in.
func (c *Config) AllForges() []Forge {
	all, defaults := []Forge{c.GitHub.forge()}, defaultGitHub()
	for _, f := range c.Forges {
		f.SweepEvery, f.WriteInterval = cmp.Or(f.SweepEvery, &defaults.SweepEvery), cmp.Or(f.WriteInterval, &defaults.WriteInterval)
		all = append(all, f)
	}
	return all
}

// ForgeNamed returns a [[forge]] or, for "", [github].
func (c *Config) ForgeNamed(name string) (Forge, bool) {
	for _, f := range c.AllForges() {
		if f.Name == name {
			return f, true
		}
	}
	return Forge{}, false
}

// ForgeOf returns the forge that a repo is on. If there is none, the Forge allows nothing.
func (c *Config) ForgeOf(name string) (Forge, error) {
	f, ok := c.ForgeNamed(repo.Forge(name))
	if !ok {
		return f, fault.New(fault.ConfigInvalid, "%s is on a forge called %s, and no [[forge]] has that name", name, repo.Forge(name)).
			WithHint("add one to config.toml, as docs/forges.md shows; a repo on GitHub is named owner/name")
	}
	return f, nil
}

// Allows reports whether webhooks and the sweep may act on a repo.
func (c *Config) Allows(name string) bool {
	f, _ := c.ForgeOf(name)
	return f.allows(name)
}

func (f Forge) allows(name string) bool {
	return repo.Forge(name) == f.Name && repo.Matches(repo.Path(name), f.Repos...)
}

var (
	forgeName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,39}$`)
	capitals  = regexp.MustCompile(`^[A-Z_][A-Z0-9_]{0,79}$`)
)

func (c *Config) validateForges() error {
	all := c.AllForges()
	for i, f := range all {
		if i > 0 {
			if err := f.validateAddress(all[:i]); err != nil {
				return err
			}
		}
		if err := f.validateHabits(); err != nil {
			return err
		}
	}
	return nil
}

// validateAddress quotes no variable's name, as people paste the secret itself there.
func (f Forge) validateAddress(earlier []Forge) error {
	switch {
	case !forgeName.MatchString(f.Name):
		return invalid("forge.name", "must be a short word in lower case").WithHint(`with name = "work", a repo there is work/group/project`)
	case f.Name == KindGitHub:
		return invalid("forge.name", "cannot be github, as /webhooks/github belongs to [github]")
	case slices.ContainsFunc(earlier, func(e Forge) bool { return e.Name == f.Name }):
		return invalid("forge.name", "is %s in two places", f.Name).WithHint("give each [[forge]] a name of its own")
	case !slices.Contains([]string{KindGitHub, KindGitLab, KindGitea}, f.Kind):
		return invalid(f.Setting("kind"), `must be "gitlab", "gitea" or "github"`).WithHint(`Forgejo is "gitea"`)
	case f.URL == "":
		return invalid(f.Setting("url"), "is missing").WithHint("give the address of its pages, like https://gitlab.com")
	}
	for _, variable := range []struct{ key, name string }{{"token_env", f.TokenEnv}, {"webhook_secret_env", f.WebhookSecretEnv}} {
		if variable.name != "" && !capitals.MatchString(variable.name) {
			return invalid(f.Setting(variable.key), "must be the name of an environment variable, in capitals").
				WithHint(`write the name, like "GITLAB_TOKEN", and keep the secret itself out of this file`)
		}
	}
	// With one of these, the forge would be sent another service's secret.
	shared := slices.ContainsFunc(earlier, func(e Forge) bool { return e.TokenEnv == f.TokenEnv && e.URL != f.URL })
	if f.TokenEnv != "" && (shared || slices.Contains(credentialVariables, f.TokenEnv)) {
		return invalid(f.Setting("token_env"), "is %s, which holds a secret of another service", f.TokenEnv).
			WithHint("put this forge's token in a variable of its own")
	}
	return checkURL(f.Setting("url"), f.URL)
}

func (f Forge) validateHabits() error {
	for _, glob := range f.Repos {
		parts := strings.Split(glob, "/")
		if !repo.ValidGlob(glob) || slices.Contains(parts, "") || strings.Contains(glob, " ") || f.Kind != KindGitLab && len(parts) > 2 {
			return invalid(f.Setting("repos"), "holds %.80q, which is not a pattern for owner/name", glob).
				WithHint(`write "acme/shop" for one repo, "acme/*" for an owner's, "acme/**" for its subgroups too, or "*/*" for every owner's`)
		}
	}
	if _, err := finding.ParseSeverity(f.StatusGate); err != nil && f.StatusGate != "" && f.StatusGate != noGate {
		return invalid(f.Setting("status_gate"), "must be info, low, medium, high, critical or none")
	}
	switch {
	case f.SweepEvery.Duration < 0:
		return invalid(f.Setting("sweep_every"), "must not be below zero")
	case f.WriteInterval.Duration < 0 || f.WriteInterval.Duration > time.Minute:
		return invalid(f.Setting("write_interval"), "must be between 0s and 1m")
	}
	return nil
}
