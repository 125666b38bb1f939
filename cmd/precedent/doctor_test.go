package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline"
)

// wantChecks runs doctor. Each of want, by name, is a status, a space, and words
// of the check's detail or hint.
func (h *home) wantChecks(status int, want map[string]string, args ...string) {
	h.t.Helper()
	r := h.run(append([]string{"doctor", "-o", "json"}, args...)...)
	var reply struct {
		Data struct{ Checks []pipeline.Check }
	}
	check(h.t, json.Unmarshal([]byte(r.stdout), &reply))
	got := map[string]pipeline.Check{}
	for _, c := range reply.Data.Checks {
		got[c.Name] = c
	}
	for name, expected := range want {
		health, words, _ := strings.Cut(expected, " ")
		if c := got[name]; string(c.Status) != health || !strings.Contains(c.Detail+" "+c.Hint, words) {
			h.t.Errorf("%s: got %+v, want %s", name, c, expected)
		}
	}
	if r.status != status {
		h.t.Errorf("exit status %d, want %d\n%s", r.status, status, r.stdout)
	}
}

func listenOnLoopback(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestDoctorContactsOnlyWhatTheConfigTurnsOn(t *testing.T) {
	t.Parallel()
	trap := listenOnLoopback(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("contacted: %s", r.URL) }))
	h := newHome(t, fmt.Sprintf("[embedding]\nbase_url = %q\n[review]\nbase_url = %[1]q", trap))
	h.env = append(h.env, "OPENAI_API_KEY="+rand.Text(), "GITHUB_TOKEN="+rand.Text(), "HTTPS_PROXY="+trap)
	h.wantChecks(0, map[string]string{
		"config": "ok config.toml", "git": "ok version", "postgres": "ok pgvector", "schema": "ok up to date",
		"embedder": "off enabled = true", "review model": "off [review]", "github": "off not tried", "admission": "off", "workers": "off",
	})
	h.start("worker started", "worker", "--queue", "reviews")
	h.wantChecks(0, map[string]string{"workers": "warning bulk"})
}

func TestDoctorTriesEachService(t *testing.T) {
	t.Parallel()
	key := rand.Text()
	ai, gh := &fakeopenai.Server{Key: key}, fakegithub.New()
	gh.RequireToken, gh.Login = key, "maintainer"
	config := fmt.Sprintf("[embedding]\nenabled = true\nbase_url = %q\n[review]\nmodel = 'chat'\nbase_url = %[1]q\n[github]\napi_url = %q\n",
		listenOnLoopback(t, ai)+"/v1", listenOnLoopback(t, gh))
	h := newHome(t, config)

	h.env = append(h.env, "OPENAI_API_KEY="+rand.Text(), "GITHUB_TOKEN="+rand.Text())
	h.wantChecks(exitFailed, map[string]string{
		"embedder": "failed PRECEDENT_EMBED_API_KEY", "review model": "failed PRECEDENT_LLM_API_KEY", "github": "failed GITHUB_TOKEN",
	})
	h.env = append(h.env, "OPENAI_API_KEY="+key, "GITHUB_TOKEN="+key)
	h.wantChecks(0, map[string]string{
		"embedder": "ok 1536 dimensions", "review model": "ok chat", "github": "ok maintainer", "admission": "warning [indexing]",
	})
	h.write("config.toml", config+"[indexing]\nenabled = true\n")
	h.wantChecks(exitFailed, map[string]string{"admission": "failed catalog", "github": "failed acme/absent"}, "--repo", "acme/absent")
}

func TestDoctorGoesOnPastWhatIsBroken(t *testing.T) {
	t.Parallel()
	h := newHomeWithoutDatabase(t, localMemory)
	h.env = append(h.env, "PATH=")
	h.wantChecks(exitFailed, map[string]string{"git": "warning install git", "postgres": "failed PRECEDENT_PG_DSN", "embedder": "ok built in"})
	h.write("config.toml", "[embedding]\nenabeld = true")
	h.wantChecks(exitUsage, map[string]string{"config": "failed did you mean enabled"})
}

func TestDoctorChecksEachForgeWithItsOwnToken(t *testing.T) {
	t.Parallel()
	key, corp := rand.Text(), fakegithub.New()
	corp.RequireToken, corp.Login = key, "reviewer"
	trap := listenOnLoopback(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("contacted: %s", r.URL) }))
	h := newHome(t, fmt.Sprintf(`forge = [
		{name = "corp", kind = "github", url = %q, token_env = "CORP_TOKEN", webhook_secret_env = "CORP_SECRET"},
		{name = "other", kind = "github", url = %q, token_env = "OTHER_TOKEN"},
	]`, listenOnLoopback(t, corp), trap))
	h.env = append(h.env, "HTTPS_PROXY="+trap, "GITHUB_TOKEN="+key, "CORP_TOKEN="+rand.Text())
	h.wantChecks(exitFailed, map[string]string{"forge corp": "failed CORP_TOKEN", "forge other": "warning OTHER_TOKEN is not set"})
	h.env = append(h.env, "CORP_TOKEN="+key)
	h.wantChecks(0, map[string]string{"forge corp": "warning CORP_SECRET is not set"})
	h.env = append(h.env, "CORP_SECRET="+rand.Text())
	h.wantChecks(0, map[string]string{"forge corp": "ok reviewer"})
	h.wantChecks(exitFailed, map[string]string{"forge corp": "failed corp/acme/absent", "github": "off not tried"}, "--repo", "corp/acme/absent")
	h.wantChecks(exitFailed, map[string]string{"forge group": "failed no [[forge]] has that name"}, "--repo", "group/sub/shop")
}
