package config

import (
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

const workForge = `
[[forge]]
name = "work"
kind = "gitlab"
url = "https://git.example.com"
token_env = "WORK_TOKEN"
repos = ["Platform/**", "web/*"]
`

func TestEachForgeAllowsOnlyItsOwnRepos(t *testing.T) {
	t.Parallel()
	cfg, err := Parse("[github]\nrepos = ['*/*']\nsweep_every = '1h'\n" + workForge)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"acme/shop": true, "work/platform/api": true, "work/platform/sub/group/api": true, "work/web/site": true,
		"work/web/sub/site": false, "work/acme/shop": false, "home/platform/api": false,
	} {
		if got := cfg.Allows(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if f, err := cfg.ForgeOf("work/a/b"); err != nil || f.SweepEvery.Duration != 15*time.Minute || f.WriteInterval.Duration != time.Second {
		t.Errorf("got %+v, %v; want the defaults", f, err)
	}
	if _, err := cfg.ForgeOf("home/a/b"); !fault.Is(err, fault.ConfigInvalid) {
		t.Errorf("got %v for a forge that is not set up", err)
	}
}

func TestForgeSettingsThatCannotWorkAreNamed(t *testing.T) {
	t.Parallel()
	const pasted = "glpat-aB3dE9aB3dE9aB3dE9xx"
	with := func(old, changed string) string { return strings.Replace(workForge, old, changed, 1) }
	for text, want := range map[string]string{
		with(`"work"`, `"my/work"`):                        "forge.name must be",
		with(`"work"`, `"github"`):                         "/webhooks/github",
		workForge + workForge:                              "two places",
		with("gitlab", "forgejo"):                          "kind of [[forge]] work",
		with("https://git.example.com", ""):                "url of [[forge]] work is missing",
		with("https://", "https://me:"+pasted+"@"):         "password",
		with("WORK_TOKEN", pasted):                         "name of an environment variable",
		with("WORK_TOKEN", "GITHUB_TOKEN"):                 "another service",
		with("WORK_TOKEN", "OPENAI_API_KEY"):               "another service",
		with("web/*", "web"):                               "repos of [[forge]] work",
		workForge + "status_gate = 'severe'":               "status_gate",
		workForge + "write_interval = '2m'":                "write_interval",
		workForge + "sweep_every = 5":                      "no unit",
		workForge + "token = '" + pasted + "'":             "unknown key forge.token",
		with("[[forge]]", "[forge]") + "commit_status = 1": "true or false",

		workForge + strings.NewReplacer(`"work"`, `"home"`, "git.example", "home.example").Replace(workForge): "another service",
	} {
		_, err := Parse(text)
		if !fault.Is(err, fault.ConfigInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), pasted) {
			t.Errorf("got %v, want %q for:%s", err, want, text)
		}
	}
}

func TestAForgesSecretsAreScrubbedFromAnyText(t *testing.T) {
	t.Setenv("WORK_TOKEN", "plainwordsfor-theforge")
	t.Setenv("WORK_HOOK", "plainwordsfor-thehook")
	if _, err := Parse(workForge + `webhook_secret_env = "WORK_HOOK"`); err != nil {
		t.Fatal(err)
	}
	if got := scrub.Clean("see plainwordsfor-theforge and plainwordsfor-thehook").String(); strings.Contains(got, "plainwords") {
		t.Errorf("got %q", got)
	}
}
