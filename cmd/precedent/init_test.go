package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
	if all, err := config.Parse(uncommented); err != nil || len(all.Retention) != 1 {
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
