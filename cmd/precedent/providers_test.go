package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline"
)

// lookUpThenFind looks something up if it can, and finds the leak if it was shown it.
func lookUpThenFind(r fakeopenai.Request) fakeopenai.Answer {
	switch {
	case len(r.Tools) > 0 && r.Said("tool") == "":
		return fakeopenai.Answer{ToolCalls: []fakeopenai.ToolCall{{Name: "find_symbol", Arguments: `{"name":"price"}`}}}
	case strings.Contains(r.Said("user"), "gateway.go"):
		return fakeopenai.Review("Leaks.", leakFinding("gateway.go"))
	}
	return fakeopenai.Review("Fine.")
}

// snippetOnLoopback reads a provider's settings from the manual, and points
// them at a fake of that provider, with the context that the manual starts it with.
func snippetOnLoopback(t *testing.T, provider string) (string, *fakeopenai.Server) {
	manual, err := os.ReadFile("../../docs/providers.md")
	check(t, err)
	_, section, _ := strings.Cut(string(manual), "\n### "+provider+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	_, snippet, _ := strings.Cut(section, "```toml\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	cfg, err := config.Parse(snippet)
	check(t, err)

	ai := &fakeopenai.Server{Dialect: fakeopenai.Dialects[provider], Respond: lookUpThenFind, Dim: cfg.Embedding.Dim}
	if size := regexp.MustCompile(`(?:_LENGTH=|-len |-c )(\d+)`).FindStringSubmatch(section); size != nil {
		ai.Context, _ = strconv.Atoi(size[1])
	}
	server := listenOnLoopback(t, ai)
	snippet = regexp.MustCompile(`https?://[^/"]+`).ReplaceAllString(snippet, server)
	for header, base := range map[string]string{"[review]\n": cfg.Review.BaseURL, "[embedding]\n": cfg.Embedding.BaseURL} {
		if base == "" {
			snippet = strings.Replace(snippet, header, fmt.Sprintf("%sbase_url = %q\n", header, server+"/v1"), 1)
		}
	}
	return snippet, ai
}

func TestEveryProviderInTheManualWorks(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"OpenAI", "Azure", "Anthropic", "Gemini", "OpenRouter", "Ollama", "vLLM", "llama.cpp"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			snippet, ai := snippetOnLoopback(t, provider)
			h := newHome(t, snippet)
			if !strings.Contains("Ollama vLLM llama.cpp", provider) {
				ai.Key = rand.Text()
				h.env = append(h.env, "PRECEDENT_LLM_API_KEY="+ai.Key, "PRECEDENT_EMBED_API_KEY="+ai.Key)
			}
			embedder := map[bool]string{true: "ok dimensions", false: "off"}[strings.Contains(snippet, "[embedding]")]
			h.wantChecks(0, map[string]string{"review model": "ok", "embedder": embedder})
			if !slices.ContainsFunc(ai.Requests(fakeopenai.Chat), func(r fakeopenai.Request) bool { return r.Said("tool") != "" && r.Status == 200 }) {
				t.Error("no look-up reached the model")
			}
			got := data[pipeline.Review](h, "review", "--diff", h.write("change.diff", leakyDiff("gateway.go")))
			if len(got.Findings) != 1 || got.Stats.GivenUp != "" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestWhatAServerLacksIsSaid(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ provider, settings, want string }{
		{"OpenAI", `model = "gpt-5.6"`, "warning given up: tools; it said: Function tools with reasoning_effort"},
		{"OpenAI", "model = 'gpt-5.6'\nextra.body = { reasoning_effort = 'none' }", "ok"},
		{"Ollama", `model = "m"`, "warning OLLAMA_CONTEXT_LENGTH"},
		{"llama.cpp", `model = "m"`, "warning exceeds the available context size"},
	} {
		ai := &fakeopenai.Server{Dialect: fakeopenai.Dialects[c.provider]}
		h := newHome(t, fmt.Sprintf("[review]\nbase_url = %q\n%s", listenOnLoopback(t, ai)+"/v1", c.settings))
		h.wantChecks(0, map[string]string{"review model": c.want})
	}
	ai := &fakeopenai.Server{Dialect: fakeopenai.Dialects["vLLM"]}
	h := newHomeWithoutDatabase(t, fmt.Sprintf("[review]\nmodel = 'm'\nbase_url = %q", listenOnLoopback(t, ai)+"/v1"))
	change := h.write("change.diff", leakyDiff("gateway.go"))
	stats, shown := data[pipeline.Review](h, "review", "--diff", change).Stats, h.ok("review", "--diff", change)
	if stats.GivenUp != "output_tokens" || !strings.Contains(shown, "server: output_tokens") {
		t.Errorf("got %+v and\n%s", stats, shown)
	}
}

func TestExtrasAreSentAndTheirSecretsNeverShown(t *testing.T) {
	t.Parallel()
	ai, secret := &fakeopenai.Server{}, rand.Text()
	section := fmt.Sprintf("base_url = %q\nextra.body = { a.b = [1] }\nextra.headers = { X-Team = 'pay' }\nextra.headers_env = { Gate-Auth = 'GATE' }\n", listenOnLoopback(t, ai)+"/v1")
	h := newHome(t, "[review]\nmodel = 'm'\n"+section+"[embedding]\nenabled = true\n"+section)
	h.wantChecks(exitFailed, map[string]string{"review model": "failed GATE is not set", "embedder": "failed embedding.extra.headers_env"})
	h.env = append(h.env, "GATE=Bearer "+secret)
	h.wantChecks(0, map[string]string{"review model": "ok", "embedder": "ok"})
	for _, r := range ai.Requests("") {
		if r.Header.Get("Gate-Auth") != "Bearer "+secret || r.Header.Get("X-Team") != "pay" || !strings.Contains(r.Body, `"a":{"b":[1]}`) {
			t.Errorf("%s got %v and %.200s", r.Path, r.Header, r.Body)
		}
	}
	ai.Fail(*fakeopenai.Error(401, "", "Expired: "+secret+" ("+secret[:12]+"***)"))
	change := h.write("change.diff", strings.Replace(leakyDiff("gateway.go"), "{\n", "{ // see "+secret+"\n", 1))
	why := h.fails(exitFailed, fault.ProviderAuth, "review", "--diff", change)
	sent := ai.Requests(fakeopenai.Chat)
	if !strings.Contains(why.Message, "Expired") || strings.Contains(why.Message+sent[len(sent)-1].Body, secret[:12]) {
		t.Errorf("got %+v after %s", why, sent[len(sent)-1].Body)
	}
}
