package config

import (
	"strings"
	"testing"
)

func TestGitHubAllowList(t *testing.T) {
	t.Parallel()
	listed := GitHub{Repos: []string{"Acme/*", "other/shop"}}
	for repo, want := range map[string]bool{"acme/shop": true, "OTHER/Shop": true, "other/shop2": false, "acme-labs/shop": false} {
		if got := listed.Allows(repo); got != want {
			t.Errorf("%s: got %t, want %t", repo, got, want)
		}
	}
	if defaultGitHub().Allows("acme/shop") {
		t.Error("an empty list allows a repo")
	}
}

func TestGitHubSettingsThatCannotWorkAreNamed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		key      string
		settings GitHub
	}{
		{"github.repos", GitHub{Repos: []string{"*"}}},
		{"github.repos", GitHub{Repos: []string{"acme/[shop"}}},
		{"github.repos", GitHub{Repos: []string{"https://github.com/acme/shop"}}},
		{"github.repos", GitHub{Repos: []string{"acme/a, b"}}},
		{"github.app_id", GitHub{AppID: -1}},
		{"github.app_key_file", GitHub{AppKeyFile: "app.pem"}},
		{"github.sweep_every", GitHub{SweepEvery: Duration{-1}}},
		{"github.write_interval", GitHub{WriteInterval: Duration{-1}}},
	} {
		cfg := Default()
		cfg.GitHub = test.settings
		if err := cfg.validate(); err == nil || !strings.HasPrefix(err.Error(), test.key) {
			t.Errorf("%+v: got %v, want an error for %s", test.settings, err, test.key)
		}
	}
}
