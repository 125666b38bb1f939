package model

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
)

func holds(texts ...string) func(request) bool {
	return func(r request) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(r.Body, text) })
	}
}

func bad(message string) *fakeopenai.Fault { return fakeopenai.Error(400, "", message) }

// curious looks something up if it can. It finds the fault only if it was shown the diff.
func curious(r request) answer {
	switch {
	case !strings.Contains(r.Said("user"), "+if x {"):
		return answer{Content: noFinding}
	case len(r.Tools) > 0 && r.Said("tool") == "":
		return answer{ToolCalls: []fakeopenai.ToolCall{{Name: "search", Arguments: `{"query":"x"}`}}}
	}
	return found
}

func like(provider string) *fakeopenai.Server {
	return &fakeopenai.Server{Dialect: fakeopenai.Dialects[provider], Respond: curious}
}

func code(lines int) scrub.Text {
	return scrub.Clean(strings.Repeat("+total += price(item)\n", lines))
}

func longPrompt(lines int, tools ...Tool) Request {
	r := prompt(tools...)
	r.User = scrub.Sprintf("%s\n%s", r.User, code(lines))
	return r
}

func refusals(ai *fakeopenai.Server) int {
	return len(slices.DeleteFunc(ai.Requests(""), func(r request) bool { return r.Status == 200 }))
}

func TestGivesUpOnlyWhatTheServerRefusesWhateverItSays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		objects func(request) bool
		tools   bool
		givenUp string
		keeps   string
	}{
		"schemas":           {objects: holds("json_schema"), givenUp: "schema", keeps: "json_object"},
		"formats":           {objects: holds("response_format"), givenUp: "schema", keeps: `"system"`},
		"tools":             {objects: holds(`"tools"`), tools: true, givenUp: "tools", keeps: "json_schema"},
		"tools and formats": {objects: holds(`"tools"`, "response_format"), tools: true, givenUp: "schema tools", keeps: ":8000"},
		"a system turn":     {objects: holds(`"system"`), tools: true, givenUp: "system_role", keeps: `Answer in JSON.\n\n+if x {`},
		"a high limit":      {objects: func(r request) bool { return r.MaxOutput > 2048 }, givenUp: "output_tokens", keeps: ":2000"},
	} {
		for _, status := range []int{400, 403, 404, 422, 500} {
			ai := picky(c.objects, fakeopenai.Error(status, "", "Nein."))
			client, asked := clientOn(t, ai), prompt()
			if c.tools {
				asked = prompt(echoTool(new(int)))
			}
			got := mustFindOne(t, client, asked)
			before := len(ai.Requests(""))
			mustFindOne(t, client, asked)
			again := ai.Requests("")[before:]
			if strings.Join(got.GivenUp, " ") != c.givenUp || got.Reason != "Nein." || len(again) != 1 || !strings.Contains(again[0].Body, c.keeps) {
				t.Errorf("%s, HTTP %d: got %+v, and the next review sent %+v", name, status, got, again)
			}
		}
	}
}

func TestFindsTheLimitsNameAndStreamsWithNoHint(t *testing.T) {
	t.Parallel()
	for name, objects := range map[string]func(request) bool{
		"the other name": holds(`"max_tokens"`),
		"only streams":   func(r request) bool { return !r.Stream },
		"bare streams":   func(r request) bool { return !r.Stream || r.Has("stream_options") },
		"both":           func(r request) bool { return !r.Stream || r.Has("max_tokens") },
	} {
		ai := picky(objects, bad("Nein."))
		ai.Respond, ai.Reasoning = curious, "reasoning_content"
		got := mustFindOne(t, clientOn(t, ai), prompt(echoTool(new(int))))
		last := ai.Requests("")[len(ai.Requests(""))-1]
		if got.GivenUp != nil || got.InputTokens == 0 || last.MaxOutput != 8000 || last.Said("tool") != `results for {"query":"x"}` {
			t.Errorf("%s: got %+v after %s", name, got, last.Body)
		}
	}
}

func TestKnownWordingSparesTheProbe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		objects func(request) bool
		with    *fakeopenai.Fault
		tools   []Tool
	}{
		"DeepSeek":          {holds("json_schema"), bad("This response_format type is unavailable now"), nil},
		"a reasoning model": {holds(`"max_tokens"`), bad("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."), nil},
		"a lower limit":     {holds(":8000"), bad("max_tokens is too large: 8000. This model supports at most 4096"), nil},
		"vLLM":              {holds(`"tools"`), bad(`"auto" tool choice requires --enable-auto-tool-choice`), []Tool{echoTool(nil)}},
		"llama.cpp":         {holds(`"tools"`), fakeopenai.Error(500, "", "tools param requires --jinja flag"), []Tool{echoTool(nil)}},
		"OpenRouter":        {holds(`"tools"`), fakeopenai.Error(404, "", "No endpoints found that support tool use."), []Tool{echoTool(nil)}},
	} {
		ai := picky(c.objects, c.with)
		client := clientOn(t, ai)
		mustFindOne(t, client, prompt(c.tools...))
		mustFindOne(t, client, prompt(c.tools...))
		if n := len(ai.Requests("")); n != 3 {
			t.Errorf("%s: two reviews made %d requests", name, n)
		}
	}
}

func TestWhatWasLearnedLapses(t *testing.T) {
	t.Parallel()
	ai := like("")
	ai.Fail(*bad("tools are not supported"))
	c := clientOn(t, ai)
	mustFindOne(t, c, prompt(echoTool(new(int))))
	c.Learned.last.Load().until = time.Now()
	if got := mustFindOne(t, c, prompt(echoTool(new(int)))); got.GivenUp != nil {
		t.Errorf("got %+v", got)
	}
}

func TestProbeThatIsCutShort(t *testing.T) {
	t.Parallel()
	for status, givenUp := range map[int]string{503: "system_role", 429: "schema system_role"} {
		ai := picky(func(r request) bool { return r.Said("system") != "" }, bad("Nein."))
		// The first try of a schema, after the prompt, the plainest form, the fullest, and a system turn.
		ai.Fail(append(make([]fakeopenai.Fault, 4), fakeopenai.Fault{Status: status})...)
		c := clientOn(t, ai)
		if _, _, err := notes.Ask(t.Context(), c, prompt()); err == nil || !fault.From(err).Retryable {
			t.Errorf("HTTP %d: got %v", status, err)
		}
		if got := mustFindOne(t, c, prompt()); strings.Join(got.GivenUp, " ") != givenUp {
			t.Errorf("HTTP %d: got %+v", status, got)
		}
	}
}

func TestOneFailureGivesUpNothingAndAnOutageIsRetried(t *testing.T) {
	t.Parallel()
	ai := like("")
	ai.Fail(fakeopenai.Fault{Status: 500})
	if got := mustFindOne(t, clientOn(t, ai), prompt(echoTool(new(int)))); got.GivenUp != nil {
		t.Errorf("got %+v", got)
	}
	for status, code := range map[int]fault.Code{500: fault.ProviderUnavailable, 403: fault.ProviderAuth, 404: fault.ProviderRejected} {
		down := picky(holds(""), &fakeopenai.Fault{Status: status})
		_, _, err := notes.Ask(t.Context(), clientOn(t, down), prompt())
		if why := fault.From(err); why == nil || why.Code != code || why.Retryable != (status == 500) || len(down.Requests("")) != 2 {
			t.Errorf("HTTP %d: got %+v after %d requests", status, why, len(down.Requests("")))
		}
	}
}

func TestServerThatRejectsEveryFormIsAnError(t *testing.T) {
	t.Parallel()
	for _, message := range []string{"no", "max_tokens", "max_tokens must be at most 1", "schema, tool"} {
		ai := picky(holds(""), bad(message))
		_, got, err := notes.Ask(t.Context(), clientOn(t, ai), prompt(echoTool(new(int))))
		if !fault.Is(err, fault.ProviderRejected) || !strings.HasSuffix(err.Error(), "it said: "+message) || refusals(ai) > 9 {
			t.Errorf("%q: got %+v and %v after %d requests", message, got, err, refusals(ai))
		}
	}
}

func TestOutputLimitMakesRoomForThisPromptOnly(t *testing.T) {
	t.Parallel()
	vague := picky(func(r request) bool { return len(r.Body)/4+r.MaxOutput > 8192 }, bad("Nein."))
	for name, ai := range map[string]*fakeopenai.Server{"vLLM": like("vLLM"), "in other words": vague} {
		c := clientOn(t, ai)
		got := mustFindOne(t, c, longPrompt(900))
		if last := ai.Requests("")[len(ai.Requests(""))-1]; last.MaxOutput != 2000 || !slices.Equal(got.GivenUp, []string{"output_tokens"}) {
			t.Errorf("%s: got %+v with a limit of %d", name, got, last.MaxOutput)
		}
		if got := mustFindOne(t, c, prompt()); got.GivenUp != nil {
			t.Errorf("%s: a short prompt got %+v", name, got)
		}
	}
}

func TestRefusedPromptIsToldFromARefusedForm(t *testing.T) {
	t.Parallel()
	diff := holds("+if x {")
	for name, c := range map[string]struct {
		ai    *fakeopenai.Server
		code  fault.Code
		retry bool
		says  string
	}{
		"vLLM":        {ai: like("vLLM"), code: fault.ModelIncomplete, says: "8192 tokens"},
		"llama.cpp":   {ai: like("llama.cpp"), code: fault.ModelIncomplete, says: "exceeds the available context"},
		"OpenRouter":  {ai: like("OpenRouter"), code: fault.ModelIncomplete, says: "Provider returned error: prompt is too long"},
		"a tier":      {ai: picky(diff, fakeopenai.Error(429, "", "Request too large for m on tokens per min")), code: fault.ModelIncomplete},
		"a proxy":     {ai: picky(diff, &fakeopenai.Fault{Status: 413}), code: fault.ModelIncomplete},
		"other words": {ai: picky(diff, bad("Zu lang.")), code: fault.ModelIncomplete, says: "Zu lang."},
		"a crash":     {ai: picky(diff, &fakeopenai.Fault{Status: 500}), code: fault.ModelIncomplete, retry: true},
		"moderation":  {ai: picky(diff, fakeopenai.Error(403, "", "Your input was flagged")), code: fault.ModelRefused, says: "flagged"},
	} {
		client := clientOn(t, c.ai)
		_, _, err := notes.Ask(t.Context(), client, longPrompt(7000, echoTool(nil)))
		if why := fault.From(err); why == nil || why.Code != c.code || why.Retryable != c.retry || !strings.Contains(why.Message, c.says) {
			t.Errorf("%s: got %+v", name, why)
		}
		if d := client.Learned.dialect(client); d != (dialect{maxOutput: 8000}) {
			t.Errorf("%s: one prompt taught %+v", name, d)
		}
	}
}

func TestEveryProviderGetsToLookUp(t *testing.T) {
	t.Parallel()
	for name := range fakeopenai.Dialects {
		for _, stream := range []bool{false, true} {
			ai, ran := like(name), 0
			c := clientOn(t, ai)
			c.Endpoint.Extra.Body = map[string]any{"stream": stream}
			if got := mustFindOne(t, c, prompt(echoTool(&ran))); ran != 1 || got.Calls != 2 || got.GivenUp != nil {
				t.Errorf("%s: %d look-ups, and %+v", name, ran, got)
			}

			// A model that would never stop is made to answer, with what it has learned.
			ai.Respond = func(r request) answer {
				if strings.Contains(r.Said("user"), askToFinish) {
					return found
				}
				return answer{ToolCalls: []fakeopenai.ToolCall{{Name: "search"}}}
			}
			if got := mustFindOne(t, c, prompt(echoTool(&ran))); ran != 1+maxToolRounds || got.GivenUp != nil {
				t.Errorf("%s: %d look-ups to the end, and %+v", name, ran, got)
			}
		}
	}
}

func TestServerThatRefusesTheModelsOwnTurn(t *testing.T) {
	t.Parallel()
	for refuses, givenUp := range map[string]string{"reasoning_content": "", `"tool_calls"`: "tools"} {
		ai := picky(holds(refuses), bad("Nein."))
		ai.Respond = func(r request) answer {
			thoughtful := curious(r)
			thoughtful.Reasoning = "Hmm."
			return thoughtful
		}
		c := clientOn(t, ai)
		got := mustFindOne(t, c, prompt(echoTool(new(int))))
		before := refusals(ai)
		mustFindOne(t, c, prompt(echoTool(new(int))))
		if strings.Join(got.GivenUp, " ") != givenUp || refusals(ai) != before {
			t.Errorf("%s: got %+v, then %d more refusals", refuses, got, refusals(ai)-before)
		}
	}
}

func TestCutPromptIsNeverTakenForClean(t *testing.T) {
	t.Parallel()
	for _, server := range []fakeopenai.Dialect{
		{Context: 4096, Fingerprint: "fp_ollama"}, {Context: 8000, Fingerprint: "fp_ollama"},
		// Behind a gateway, only the count gives it away.
		{Context: 2048}, {Context: 4096}, {Context: 4096, Halves: true}, {Context: 8000, Halves: true}, {Context: 10_000, Halves: true},
	} {
		for _, lines := range []int{server.Context/5 - 10, server.Context} {
			ai := &fakeopenai.Server{Dialect: server, Respond: curious}
			if got, _, err := notes.Ask(t.Context(), clientOn(t, ai), longPrompt(lines)); !fault.Is(err, fault.ModelIncomplete) {
				t.Errorf("%d lines at %+v: got %q and %v", lines, server, got, err)
			}
		}
	}
}

func TestAnswerThatPushesThePromptOutIsNoticed(t *testing.T) {
	t.Parallel()
	for thought, cut := range map[int]bool{100: false, 400: true} {
		ai := like("Ollama")
		ai.Script(answer{Content: noFinding, Reasoning: code(thought).String()})
		if _, _, err := notes.Ask(t.Context(), clientOn(t, ai), longPrompt(500)); fault.Is(err, fault.ModelIncomplete) != cut {
			t.Errorf("after %d lines of reasoning: got %v", thought, err)
		}
	}
}

func TestLookUpThatPushesTheDiffOutIsNoticed(t *testing.T) {
	t.Parallel()
	// In the last, the count rises by nearly all that was added.
	for _, c := range [][2]int{{400, 450}, {300, 500}, {12, 500}} {
		diff, result := c[0], c[1]
		ai := &fakeopenai.Server{Dialect: fakeopenai.Dialect{Context: 4096}, Respond: curious}
		asked := longPrompt(diff, echoTool(nil))
		asked.Tools[0].Call = func(context.Context, json.RawMessage) scrub.Text { return code(result) }
		if diff < 100 {
			asked.System = scrub.Sprintf("%s\n%s", asked.System, code(235))
		}
		if got := mustFindOne(t, clientOn(t, ai), asked); !slices.Equal(got.GivenUp, []string{"tools"}) {
			t.Errorf("a diff of %d lines and a result of %d: got %+v", diff, result, got)
		}
	}
}

func TestOddCountOfAWholePromptIsNoError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		count func(bytes int) int
		calls int
	}{
		"a quarter of the length": {func(n int) int { return n / 4 }, 1},
		"a usual tokeniser":       {func(n int) int { return n / 3 }, 1},
		"a thrifty tokeniser":     {func(n int) int { return n / 7 }, 2},
		"a token's worth":         {func(int) int { return 10 }, 1},
		"one number for all":      {func(int) int { return 1000 }, 3},
	} {
		ai := &fakeopenai.Server{Respond: func(r request) answer {
			return answer{Content: oneFinding, PromptTokens: c.count(len(r.Said("system") + r.Said("user") + "=== ==="))}
		}}
		if got := mustFindOne(t, clientOn(t, ai), longPrompt(2000)); got.Calls != c.calls {
			t.Errorf("%s: made %d calls", name, got.Calls)
		}
	}
}

func TestAnswerThatIsAstray(t *testing.T) {
	t.Parallel()
	for name, respond := range map[string]func(request) answer{
		"under a format": func(r request) answer {
			return map[bool]answer{true: {Reasoning: noFinding}, false: found}[r.Has("response_format")]
		},
		"empty under a format": func(r request) answer { return map[bool]answer{false: found}[r.Has("response_format")] },
		"white space without end": func(r request) answer {
			return map[bool]answer{true: {Content: "{" + strings.Repeat("\n", 8000), FinishReason: "length"}, false: found}[r.Has("response_format")]
		},
		"always":            func(request) answer { return answer{Reasoning: oneFinding} },
		"always, with more": func(request) answer { return answer{Reasoning: "So I say " + oneFinding} },
		"beside the answer": func(request) answer { return answer{Reasoning: noFinding, Content: oneFinding} },
	} {
		if got, _, err := notes.Ask(t.Context(), clientOn(t, &fakeopenai.Server{Respond: respond}), prompt()); got.String() != "Inverted." {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
	draft := &fakeopenai.Server{Respond: func(request) answer { return answer{Reasoning: "Perhaps " + noFinding + ", but wait"} }}
	if _, _, err := notes.Ask(t.Context(), clientOn(t, draft), prompt()); !fault.Is(err, fault.ProviderMalformed) {
		t.Errorf("a draft with no findings: got %v", err)
	}
}

func TestToolCallThatTheServerDidNotParse(t *testing.T) {
	t.Parallel()
	ai, ran := &fakeopenai.Server{}, 0
	ai.Script(answer{Content: noFinding + `<tool_call>{"name": "search", "arguments": {"query": "x"}}</tool_call>`}, found)
	if mustFindOne(t, clientOn(t, ai), prompt(echoTool(&ran))); ran != 1 {
		t.Errorf("ran %d look-ups", ran)
	}
	ai.Script(answer{FinishReason: "function_call_filter: MALFORMED_FUNCTION_CALL"}, found)
	if got := mustFindOne(t, clientOn(t, ai), prompt(echoTool(&ran))); got.Calls != 2 || !slices.Equal(got.GivenUp, []string{"tools"}) {
		t.Errorf("got %+v", got)
	}
}

func TestUnknownEndingVouchesForNoEmptyList(t *testing.T) {
	t.Parallel()
	for content, usable := range map[string]bool{oneFinding: true, noFinding: false} {
		ai := &fakeopenai.Server{Respond: func(request) answer { return answer{Content: content, FinishReason: "OTHER"} }}
		if _, _, err := notes.Ask(t.Context(), clientOn(t, ai), prompt()); (err == nil) != usable {
			t.Errorf("%s: got %v", content, err)
		}
	}
}
