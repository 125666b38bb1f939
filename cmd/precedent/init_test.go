package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"precedent/internal/config"
	"precedent/internal/fault"
)

// newcomer has no config, nor a folder for one.
func newcomer(t *testing.T) (h *home, path string) {
	h = newHomeWithoutDatabase(t, "")
	dir := filepath.Join(h.dir, "new", "folder")
	h.env = append(h.env, "PRECEDENT_HOME="+dir)
	return h, filepath.Join(dir, config.FileName)
}

func readConfig(t *testing.T, path string) (*config.Config, string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	cfg, err := config.Parse(string(text))
	check(t, err)
	return cfg, string(text)
}

func TestInitTurnsOnLocalMemoryAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	h, path := newcomer(t)
	h.env = append(h.env, "OPENAI_API_KEY=ambient")
	if out := h.ok("init"); !strings.Contains(out, "precedent doctor") || !strings.Contains(out, "catalog.yaml") {
		t.Errorf("no next step or no catalog:\n%s", out)
	}
	cfg, text := readConfig(t, path)
	if !cfg.Embedding.Enabled || !cfg.Embedding.Local() || cfg.Review.Model != "" || cfg.Indexing.Enabled || strings.Contains(text, "ambient") {
		t.Errorf("wrote:\n%s", text)
	}
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = |\[\[)`).ReplaceAllString(text, "$1")
	if all, err := config.Parse(uncommented); err != nil || len(all.Retention) != 1 || len(all.Forges) != 1 {
		t.Errorf("the examples are not valid settings: %v", err)
	}

	check(t, os.WriteFile(path, []byte("# mine"), 0o600))
	if again := data[initResult](h, "init"); len(again.Written) != 0 || len(again.Kept) != 2 {
		t.Errorf("second run: %+v", again)
	}
	h.fails(exitUsage, fault.Usage, "init", "--model", "other")
	if _, text := readConfig(t, path); text != "# mine" {
		t.Errorf("overwritten with:\n%s", text)
	}
}

func TestInitFlags(t *testing.T) {
	t.Parallel()
	h, path := newcomer(t)
	h.fails(exitUsage, fault.ConfigInvalid, "init", "--provider", "ollama")
	h.fails(exitUsage, fault.ConfigInvalid, "init", "--base-url", "localhost:1")
	h.fails(exitUsage, fault.Usage, "init", "--provider", "local", "--embedding-model", "m")

	const awkward, url = "a\"b'\\%s\n[indexing]\nenabled = true", "http://127.0.0.1:1/v1"
	h.ok("init", "--model", awkward, "--base-url", url, "--embedding-model", "small", "--embedding-dim", "768",
		"--embedding-base-url", url+"/e", "--github-api-url", url+"/g")
	cfg, text := readConfig(t, path)
	e := cfg.Embedding
	if cfg.Review.Model != awkward || cfg.Review.BaseURL != url || cfg.GitHub.APIURL != url+"/g" || cfg.Indexing.Enabled ||
		e.Local() || e.Model != "small" || e.Dim != 768 || e.BaseURL != url+"/e" {
		t.Errorf("wrote:\n%s", text)
	}
}

func TestInitAddsAForge(t *testing.T) {
	t.Parallel()
	h, path := newcomer(t)
	const url = "https://git.corp.example/tools"
	h.fails(exitUsage, fault.Usage, "init", "--forge", "gitlab")
	h.fails(exitUsage, fault.Usage, "init", "--forge-url", url)
	if err := h.fails(exitUsage, fault.ConfigInvalid, "init", "--forge", "gitlab", "--forge-url", url, "--forge-token-env", "the-token-itself"); strings.Contains(err.Message, "itself") {
		t.Errorf("the token is quoted: %s", err.Message)
	}
	if out := h.ok("init", "--forge", "Forgejo", "--forge-url", url); !strings.Contains(out, "GITEA_TOKEN") || !strings.Contains(out, "gitea/GROUP/PROJECT") {
		t.Errorf("it does not say how to go on:\n%s", out)
	}
	if cfg, text := readConfig(t, path); !reflect.DeepEqual(cfg.Forges, []config.Forge{{Name: "gitea", Kind: "gitea", URL: url, TokenEnv: "GITEA_TOKEN"}}) {
		t.Errorf("wrote:\n%s", text)
	}
}

func TestInitAsksATerminalForTheRestOfAForge(t *testing.T) {
	t.Parallel()
	h, path := newcomer(t)
	keyboard, terminal, err := pty.Open()
	check(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	_, err = keyboard.WriteString("https://git.corp.example\nwork\n\n")
	check(t, err)
	cmd := h.command("init", "--forge", "gitlab")
	cmd.Stdin = terminal
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "[GITLAB_TOKEN]") {
		t.Fatalf("%v\n%s", err, out)
	}
	want := []config.Forge{{Name: "work", Kind: "gitlab", URL: "https://git.corp.example", TokenEnv: "GITLAB_TOKEN"}}
	if cfg, text := readConfig(t, path); !reflect.DeepEqual(cfg.Forges, want) {
		t.Errorf("wrote:\n%s", text)
	}
}
