package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"precedent/internal/testkit/fakeopenai"
)

// oddModel would break out of a shell's quotes, or TOML's, if a template spliced it in.
const oddModel = `re"viewer' $(exit 1)`

// runner stands in for a CI runner. It runs a template's scripts, and knows nothing of its triggers or services.
type runner struct {
	t  *testing.T
	ai *fakeopenai.Server
	// variables are those that the manual has a team set.
	variables map[string]string
}

// newRunner serves a release archive whose precedent is this test's binary.
func newRunner(t *testing.T, forgeToken string) *runner {
	t.Helper()
	for _, program := range []string{"bash", "curl", "sha256sum", "tar", "timeout"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "release"), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "release", "precedent"), []byte("#!/bin/sh\nexec "+singleQuoted(self)+` "$@"`), 0o755))
	archive, err := exec.Command("tar", "-czf", "-", "-C", dir, "release").Output()
	check(t, err)
	ai := &fakeopenai.Server{Key: "key-of-the-model"}
	ai.Respond = func(fakeopenai.Request) fakeopenai.Answer {
		return fakeopenai.Review("Charges a card.", leakFinding("refunds.go"))
	}
	return &runner{t: t, ai: ai, variables: map[string]string{
		"PRECEDENT_URL":         listenOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })),
		"PRECEDENT_SHA256":      fmt.Sprintf("%x", sha256.Sum256(archive)),
		"PRECEDENT_MODEL":       oddModel,
		"PRECEDENT_BASE_URL":    listenOnLoopback(t, ai) + "/v1",
		"PRECEDENT_LLM_API_KEY": ai.Key,
		"PRECEDENT_FORGE_TOKEN": forgeToken,
	}}
}

func (r *runner) read(template string, into any) {
	r.t.Helper()
	text, err := os.ReadFile("../../deploy/" + template)
	check(r.t, err)
	check(r.t, yaml.Unmarshal(text, into))
}

// job is an empty folder and an empty database, as each run gets.
func (r *runner) job() *home {
	h := newHome(r.t, "")
	h.dir = r.t.TempDir()
	h.env = append(h.env, "TMPDIR="+r.t.TempDir())
	return h
}

// shell runs a script as both runners do.
func (h *home) shell(script string, variables map[string]string) (output string, err error) {
	cmd := exec.CommandContext(h.t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = h.dir, slices.Clone(h.command().Env)
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// wantPrecedentOffered checks that the last review was the named model's, and had the team's comment before it.
func (r *runner) wantPrecedentOffered(comment string) {
	r.t.Helper()
	calls := r.ai.Requests(fakeopenai.Chat)
	if len(calls) == 0 {
		r.t.Fatal("the model was not asked")
	}
	if last := calls[len(calls)-1]; last.Model != oddModel || !strings.Contains(last.Said("user"), comment) {
		r.t.Errorf("model %s was asked:\n%s", strconv.Quote(last.Model), last.Said("user"))
	}
}

const (
	leakyFile    = "package shop\n\nfunc charge() {\n" + leakyCall + "\n}\n"
	teamsComment = "This leaks the connection: close the body before you return on a bad status."
)
