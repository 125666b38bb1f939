package model

import (
	"cmp"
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
		Endpoint: provider.Endpoint{BaseURL: server.URL + cmp.Or(ai.Base, "/v1"), Section: "review", Key: func() string { return "" }, Timeout: time.Minute, MaxReplyBytes: 1 << 20},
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
	if want := (Usage{Calls: 1, InputTokens: sent[0].InputTokens, OutputTokens: sent[0].OutputTokens}); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("usage is %+v, want %+v", got, want)
	}
	if bound.Input < len(sent[0].Body) || bound.Output != 8000 {
		t.Errorf("reserved %+v for %d bytes", bound, len(sent[0].Body))
	}
}

func TestUnfinishedAnswerIsAnError(t *testing.T) {
	t.Parallel()
	const emptyEvent = `data: {"choices":[{"delta":{"content":"{\"notes\":[]}"}}]}` + "\r\n\r\n"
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
		"prompt filtered":           {fault: fakeopenai.Error(400, "content_filter", "no"), code: fault.ModelRefused},
		"filtered by Gemini":        {answer: answer{Content: noFinding, FinishReason: "content_filter: PROHIBITED_CONTENT"}, code: fault.ModelRefused},
		"out of context":            {answer: answer{Content: noFinding, FinishReason: "model_context_window_exceeded"}, code: fault.ModelIncomplete},
		"an error in the choice":    {fault: &fakeopenai.Fault{Status: 200, Body: `{"choices":[{"message":{"content":"{\"notes\":[]}"},"error":{"code":502}}]}`}, code: fault.ProviderUnavailable, retry: true},
		"a stream that breaks off":  {fault: &fakeopenai.Fault{Status: 200, Body: emptyEvent}, code: fault.ProviderUnavailable, retry: true},
		"an error in a stream":      {fault: &fakeopenai.Fault{Status: 200, Body: emptyEvent + "data: {\"error\":{\"message\":\"no\"}}\n\ndata: [DONE]\n\n"}, code: fault.ProviderUnavailable, retry: true},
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
		answer{Content: "I saw " + secret, Reasoning: secret, ToolCalls: []fakeopenai.ToolCall{{Name: "search", Arguments: `{"query":"` + secret + `"}`}}},
		answer{Content: "Again " + secret},
		answer{Content: `{"notes":["` + secret + `"]}`})
	got, _, err := notes.Ask(t.Context(), clientOn(t, ai), prompt(echoTool(new(int))))
	if all := strings.ToLower(fmt.Sprint(got, ai.Requests(""))); err != nil || strings.Contains(all, strings.ToLower(secret[4:])) {
		t.Errorf("the secret was returned or sent back: %s, %v", all, err)
	}
}

func TestContentInOtherForms(t *testing.T) {
	t.Parallel()
	text, _ := json.Marshal(oneFinding)
	draft, _ := json.Marshal(noFinding)
	for _, content := range []string{
		`[{"type":"thinking","thinking":[]},{"type":"reasoning","text":` + string(draft) + `},{"type":"text","text":` + string(text) + `}]`,
		`[{"thought":true,"text":` + string(draft) + `},{"text":` + string(text) + `}]`,
		`{"type":"output_text","text":` + string(text) + `}`, `[` + string(text) + `]`, oneFinding,
	} {
		ai := &fakeopenai.Server{}
		ai.Fail(fakeopenai.Fault{Status: 200, Body: `{"choices":[{"message":{"content":` + content + `}}]}`})
		mustFindOne(t, clientOn(t, ai), prompt())
	}
}

func TestFallsBackFromMaxCompletionTokens(t *testing.T) {
	t.Parallel()
	c := clientOn(t, picky(func(r request) bool { return !r.Has("max_tokens") }, fakeopenai.Error(400, "", "Unrecognized argument: max_completion_tokens")))
	start := c.Learned.dialect(&Client{MaxOutputTokens: 8000})
	if !start.completionTokens {
		t.Fatal("OpenAI itself is asked with max_tokens")
	}
	c.Learned.last.Store(&lesson{start, time.Now().Add(time.Hour)})
	mustFindOne(t, c, prompt())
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
	if last := ai.Requests("")[len(ai.Requests(""))-1]; last.Has("tools") || len(last.Messages) != 2 {
		t.Errorf("began again with %s", last.Body)
	}
}
