package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakeopenai"
	"precedent/pipeline/internal/provider"
)

type (
	answer  = fakeopenai.Answer
	request = fakeopenai.Request
)

const oneFinding, noFinding = `{"notes":["Inverted."]}`, `{"notes":[]}`

var found = answer{Content: oneFinding}

// notes is a format whose answer is the lines of one list.
var notes = Format[scrub.Text]{
	Schema: Schema{Name: "notes", Keys: []string{"notes"}, Reminder: "List your notes.", JSON: `{
		"type": "object", "additionalProperties": false, "required": ["notes"],
		"properties": {"notes": {"type": "array", "items": {"type": "string"}}}}`},
	Decode: func(objects []Object) (scrub.Text, error) {
		if len(objects) != 1 || objects[0].Field("notes") == nil {
			return scrub.Text{}, errors.New("it held no notes")
		}
		return objects[0].Text("notes"), nil
	},
}

func clientOn(t *testing.T, ai *fakeopenai.Server) *Client {
	server := httptest.NewServer(ai)
	t.Cleanup(server.Close)
	return &Client{
		Endpoint: provider.Endpoint{BaseURL: server.URL + "/v1", Section: "review", Key: func() string { return "" }, Timeout: time.Minute, MaxReplyBytes: 1 << 20},
		Model:    "m", MaxOutputTokens: 8000, Learned: new(Learned),
	}
}

func prompt(tools ...Tool) Request {
	return Request{System: scrub.Const("Review this. Answer in JSON."), User: scrub.Const("+if x {"), Tools: tools}
}

func echoTool(calls *int) Tool {
	return Tool{Name: "search", Description: "Finds code.", Parameters: map[string]any{"type": "object"},
		Call: func(_ context.Context, arguments json.RawMessage) scrub.Text {
			*calls++
			return scrub.Sprintf("results for %s", string(arguments))
		}}
}

func mustFindOne(t *testing.T, c *Client, r Request) Usage {
	t.Helper()
	got, usage, err := notes.Ask(t.Context(), c, r)
	if err != nil || got.String() != "Inverted." {
		t.Fatalf("got %+v and %v", got, err)
	}
	return usage
}

// picky finds one fault, but refuses each request of which objects is true.
func picky(objects func(request) bool, with *fakeopenai.Fault) *fakeopenai.Server {
	return &fakeopenai.Server{
		Respond: func(request) answer { return found },
		Intercept: func(r request) *fakeopenai.Fault {
			if objects(r) {
				return with
			}
			return nil
		},
	}
}

func TestAsksForAStrictSchemaWithinItsReservation(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	ai.Script(found)
	c := clientOn(t, ai)
	var bound provider.Tokens
	c.Endpoint.Meter = func(_ context.Context, b provider.Tokens) (func(provider.Tokens), error) {
		bound = b
		return func(provider.Tokens) {}, nil
	}
	got, sent := mustFindOne(t, c, prompt()), ai.Requests("")
	if len(sent) != 1 || !strings.Contains(sent[0].Body, `"name":"notes","strict":true`) || !strings.Contains(sent[0].Body, `"max_tokens":8000`) || sent[0].Has("temperature") {
		t.Errorf("sent %+v", sent)
	}
	if want := (Usage{1, sent[0].InputTokens, sent[0].OutputTokens}); got != want {
		t.Errorf("usage is %+v, want %+v", got, want)
	}
	if bound.Input < len(sent[0].Body) || bound.Output != 8000 {
		t.Errorf("reserved %+v for %d bytes", bound, len(sent[0].Body))
	}
}

func TestUnfinishedAnswerIsAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer answer
		fault  *fakeopenai.Fault
		code   fault.Code
		retry  bool
	}{
		"cut off, though it parses": {answer: answer{Content: noFinding, FinishReason: "length"}, code: fault.ModelIncomplete},
		"all spent on reasoning":    {answer: answer{FinishReason: "length"}, code: fault.ModelIncomplete},
		"filtered":                  {answer: answer{Content: noFinding, FinishReason: "content_filter"}, code: fault.ModelRefused},
		"refused":                   {answer: answer{Refusal: "I will not, zebra."}, code: fault.ModelRefused},
		"aborted":                   {answer: answer{Content: noFinding, FinishReason: "error"}, code: fault.ProviderUnavailable, retry: true},
		"no choices":                {fault: &fakeopenai.Fault{Status: 200, Body: `{"choices":[]}`}, code: fault.ProviderMalformed, retry: true},
		"a page":                    {fault: &fakeopenai.Fault{Status: 200, Body: "<html>zebra"}, code: fault.ProviderMalformed, retry: true},
		"prompt filtered":           {fault: fakeopenai.Error(400, "content_filter", "zebra"), code: fault.ModelRefused},
		"too long for OpenAI":       {fault: fakeopenai.Error(400, "context_length_exceeded", "zebra, with 90 in the functions"), code: fault.ModelIncomplete},
		"too long for llama.cpp":    {fault: fakeopenai.Error(400, "", "the request exceeds the available context size"), code: fault.ModelIncomplete},
		"too long for the tier":     {fault: fakeopenai.Error(429, "rate_limit_exceeded", "Request too large for m on tokens per min"), code: fault.ModelIncomplete},
		"too long for a proxy":      {fault: &fakeopenai.Fault{Status: 413}, code: fault.ModelIncomplete},
	} {
		ai := &fakeopenai.Server{Intercept: func(request) *fakeopenai.Fault { return c.fault }}
		ai.Script(c.answer)
		got, _, err := notes.Ask(t.Context(), clientOn(t, ai), prompt())
		why := fault.From(err)
		if why == nil || why.Code != c.code || why.Retryable != c.retry || !got.IsZero() || strings.Contains(why.Message+why.Hint, "zebra") {
			t.Errorf("%s: got %+v and %+v", name, got, why)
		}
		if n := len(ai.Requests("")); n != 1 {
			t.Errorf("%s: made %d requests", name, n)
		}
	}
}

func TestSilentlyTruncatedPromptIsAnError(t *testing.T) {
	t.Parallel()
	large := prompt()
	large.User = scrub.Clean(strings.Repeat("+total += price(item)\n", 2000))
	for counted, cut := range map[int]bool{4096: true, 2050: true, 8191: true, 12288: false, 11000: false, 100: false, 1000: false} {
		ai := &fakeopenai.Server{}
		ai.Script(answer{Content: noFinding, PromptTokens: counted})
		_, _, err := notes.Ask(t.Context(), clientOn(t, ai), large)
		if fault.Is(err, fault.ModelIncomplete) != cut || !cut && err != nil {
			t.Errorf("%d tokens counted: got %v", counted, err)
		}
	}
	// Ollama makes room for a new turn by dropping the old ones, the diff among them.
	ai := &fakeopenai.Server{}
	ai.Script(answer{Content: "Hmm.", PromptTokens: 11000}, answer{Content: noFinding, PromptTokens: 300})
	if _, _, err := notes.Ask(t.Context(), clientOn(t, ai), large); !fault.Is(err, fault.ModelIncomplete) {
		t.Errorf("a prompt that shrank: got %v", err)
	}
}

func TestAsksAgainWithinABound(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{Respond: func(request) answer { return answer{Content: "zebra {}"} }}
	ai.Script(answer{Content: "It is inverted."}, answer{}, found)
	c := clientOn(t, ai)
	if got := mustFindOne(t, c, prompt()); got.Calls != 3 || !strings.Contains(ai.Requests("")[2].Said("assistant"), "It is inverted.") {
		t.Errorf("usage %+v after %+v", got, ai.Requests("")[2].Messages)
	}
	_, got, err := notes.Ask(t.Context(), c, prompt())
	if why := fault.From(err); why == nil || why.Code != fault.ProviderMalformed || why.Retryable || got.Calls != 3 || strings.Contains(why.Message, "zebra") {
		t.Errorf("got %+v and %+v", got, why)
	}
}

func TestAllModelTextIsScrubbed(t *testing.T) {
	t.Parallel()
	secret := "ghp_" + strings.Repeat("aB3xK9mQ2", 4)
	ai := &fakeopenai.Server{}
	ai.Script(
		answer{Content: "I saw " + secret, ToolCalls: []fakeopenai.ToolCall{{Name: "search", Arguments: `{"query":"` + secret + `"}`}}},
		answer{Content: "Again " + secret},
		answer{Content: `{"notes":["` + secret + `"]}`})
	got, _, err := notes.Ask(t.Context(), clientOn(t, ai), prompt(echoTool(new(int))))
	if all := strings.ToLower(fmt.Sprint(got, ai.Requests(""))); err != nil || strings.Contains(all, strings.ToLower(secret[4:])) {
		t.Errorf("the secret was returned or sent back: %s, %v", all, err)
	}
}

func TestContentInParts(t *testing.T) {
	t.Parallel()
	text, _ := json.Marshal(oneFinding)
	ai := &fakeopenai.Server{}
	ai.Fail(fakeopenai.Fault{Status: 200, Body: `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":` + string(text) + `}]}}]}`})
	mustFindOne(t, clientOn(t, ai), prompt())
}

func TestFallsBackToWhatTheServerTakes(t *testing.T) {
	t.Parallel()
	holds := func(text string) func(request) bool {
		return func(r request) bool { return strings.Contains(r.Body, text) }
	}
	bad := func(message string) *fakeopenai.Fault { return fakeopenai.Error(400, "", message) }
	for name, c := range map[string]struct {
		objects  func(request) bool
		with     *fakeopenai.Fault
		refusals int // over two reviews
		keeps    string
	}{
		"no schemas":         {holds("json_schema"), bad("This response_format type is unavailable now"), 1, "json_object"},
		"no formats":         {holds("response_format"), bad("Unrecognized argument: response_format"), 2, `"tools"`},
		"a reasoning model":  {holds(`"max_tokens"`), bad("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."), 1, `"max_completion_tokens":8000`},
		"a lower limit":      {holds(":8000"), bad("max_tokens is too large: 8000. This model supports at most 4096"), 1, `"max_tokens":4000`},
		"a small context":    {holds(":8000"), bad("'max_tokens' is too large. This model's maximum context length is 8192"), 2, `"max_tokens":4000`},
		"vLLM with no tools": {holds(`"tools"`), bad(`"auto" tool choice requires --enable-auto-tool-choice`), 1, "json_schema"},
		"llama.cpp":          {holds(`"tools"`), fakeopenai.Error(500, "", "tools param requires --jinja flag"), 1, "json_schema"},
		"no reason given":    {holds("json_schema"), &fakeopenai.Fault{Status: 422}, 2, `"max_tokens":8000`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ai := picky(c.objects, c.with)
			client := clientOn(t, ai)
			mustFindOne(t, client, prompt(echoTool(new(int))))
			mustFindOne(t, client, prompt(echoTool(new(int))))
			if sent := ai.Requests(""); len(sent) != 2+c.refusals || !strings.Contains(sent[len(sent)-1].Body, c.keeps) {
				t.Errorf("made %d requests, the last %s", len(sent), sent[len(sent)-1].Body)
			}
		})
	}
}

func TestFallsBackFromMaxCompletionTokens(t *testing.T) {
	t.Parallel()
	c := clientOn(t, picky(func(r request) bool { return !r.Has("max_tokens") }, fakeopenai.Error(400, "", "Unrecognized argument: max_completion_tokens")))
	start := c.Learned.dialect(&Client{MaxOutputTokens: 8000})
	if !start.completionTokens {
		t.Fatal("OpenAI itself is asked with max_tokens")
	}
	c.Learned.remember(start)
	mustFindOne(t, c, prompt())
}

func TestServerThatRejectsEveryFormIsAnError(t *testing.T) {
	t.Parallel()
	for _, message := range []string{"no", "max_tokens", "max_tokens must be at most 1", "schema, tool"} {
		ai := picky(func(request) bool { return true }, fakeopenai.Error(400, "", message))
		_, _, err := notes.Ask(t.Context(), clientOn(t, ai), prompt(echoTool(new(int))))
		var bodies []string
		for _, r := range ai.Requests("") {
			bodies = append(bodies, r.Body)
		}
		if !fault.Is(err, fault.ProviderRejected) || len(bodies) > 5 || len(slices.Compact(slices.Clone(bodies))) < len(bodies) {
			t.Errorf("%q: got %v after %d requests, which must all differ", message, err, len(bodies))
		}
	}
}

func TestEveryToolCallIsAnswered(t *testing.T) {
	t.Parallel()
	calls := slices.Repeat([]fakeopenai.ToolCall{{Name: "search", Arguments: `{"query":"x"}`}}, 12)
	calls[0], calls[1] = fakeopenai.ToolCall{Name: "rm", Arguments: "{}"}, fakeopenai.ToolCall{Name: "search", Arguments: `{"query":`}
	ai := &fakeopenai.Server{}
	ai.Script(answer{ToolCalls: calls}, found)
	ran := 0
	got := mustFindOne(t, clientOn(t, ai), prompt(echoTool(&ran)))
	results := ai.Requests("")[1].Said("tool")
	for _, want := range []string{"no such tool", "not valid JSON", `results for {"query":"x"}`, "too many"} {
		if !strings.Contains(results, want) {
			t.Errorf("no %q in %s", want, results)
		}
	}
	if ran != maxCallsPerRound-2 || got.Calls != 2 || len(ai.Requests("")) != 2 {
		t.Errorf("ran %d tools in %d calls", ran, got.Calls)
	}
}

func TestToolLoopIsBounded(t *testing.T) {
	t.Parallel()
	lookUp := answer{Content: noFinding, ToolCalls: []fakeopenai.ToolCall{{Name: "search"}}}
	ran := 0
	obedient := &fakeopenai.Server{Respond: func(r request) answer { return map[bool]answer{true: found, false: lookUp}[r.Has("tool_choice")] }}
	if mustFindOne(t, clientOn(t, obedient), prompt(echoTool(&ran))); ran != maxToolRounds {
		t.Errorf("ran %d rounds", ran)
	}

	endless := &fakeopenai.Server{Respond: func(request) answer { return lookUp }}
	huge := echoTool(&ran)
	huge.Call = func(context.Context, json.RawMessage) scrub.Text {
		return scrub.Clean(strings.Repeat("a line\n", 5000))
	}
	_, _, err := notes.Ask(t.Context(), clientOn(t, endless), prompt(huge))
	sent := endless.Requests("")
	if size := len(sent[len(sent)-1].Said("tool")); !fault.Is(err, fault.ProviderMalformed) || size > maxToolBytes+maxResultBytes {
		t.Errorf("got %v after %d requests and %d bytes of results", err, len(sent), size)
	}
}

func TestLookUpsThatOverflowTheContextAreDropped(t *testing.T) {
	t.Parallel()
	ai := picky(func(r request) bool { return r.Said("tool") != "" }, fakeopenai.Error(400, "context_length_exceeded", ""))
	ai.Script(answer{ToolCalls: []fakeopenai.ToolCall{{Name: "search"}}})
	mustFindOne(t, clientOn(t, ai), prompt(echoTool(new(int))))
	if last := ai.Requests("")[2]; last.Has("tools") || len(last.Messages) != 2 {
		t.Errorf("began again with %s", last.Body)
	}
}
