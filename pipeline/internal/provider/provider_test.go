package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakeopenai"
)

var (
	bound   = Tokens{Input: 1000, Output: 200}
	testKey = "ours-" + strings.Repeat("k7", 12)
)

// serve returns an endpoint on the fake, and what its calls were settled at.
func serve(t *testing.T, ai *fakeopenai.Server) (Endpoint, *[]Tokens) {
	server := httptest.NewServer(ai)
	t.Cleanup(server.Close)
	var settled []Tokens
	return Endpoint{
		BaseURL: server.URL + "/v1", Section: "review", KeyEnv: "THE_KEY", Key: func() string { return testKey },
		Timeout: time.Minute, MaxReplyBytes: 4096,
		Meter: func(context.Context, Tokens) (func(Tokens), error) {
			return func(used Tokens) { settled = append(settled, used) }, nil
		},
	}, &settled
}

func call(ctx context.Context, e Endpoint) error {
	_, _, err := e.Call(ctx, bound, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewChatCompletionService(options...)
		_, err := service.New(ctx, openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("12345678")}})
		return err
	})
	return err
}

// everything is all that any log or envelope could show of an error.
func everything(err error) (text string) {
	for ; err != nil; err = errors.Unwrap(err) {
		text += fmt.Sprintf("%v %+v %#v\n", err, err, err)
	}
	return text
}

func TestFailuresAreTypedAndChargedByWhatIsKnown(t *testing.T) {
	t.Parallel()
	const theirs = "zebra"
	status := func(status int, code, message string) fakeopenai.Fault {
		return *fakeopenai.Error(status, code, message+" "+theirs)
	}
	body := func(status int, body string) fakeopenai.Fault { return fakeopenai.Fault{Status: status, Body: body} }
	for name, c := range map[string]struct {
		fault                 fakeopenai.Fault
		code                  fault.Code
		retry, waits, charged bool
	}{
		"wrong key":             {fault: status(401, "invalid_api_key", ""), code: fault.ProviderAuth},
		"forbidden":             {fault: status(403, "", ""), code: fault.ProviderAuth},
		"wrong key as 400":      {fault: body(400, `[{"error":{"code":400,"message":"API key not valid. zebra"}}]`), code: fault.ProviderAuth},
		"quota by code":         {fault: status(429, "insufficient_quota", ""), code: fault.ProviderQuota},
		"quota by type":         {fault: body(429, `{"error":{"type":"insufficient_quota","code":null,"message":"zebra"}}`), code: fault.ProviderQuota},
		"no credit":             {fault: status(429, "credit_balance_exhausted", ""), code: fault.ProviderQuota},
		"spend limit":           {fault: status(429, "project_spend_limit_exceeded", ""), code: fault.ProviderQuota},
		"a limit of zero":       {fault: status(429, "", "Quota exceeded for metric: requests, limit: 0, model: m"), code: fault.ProviderQuota},
		"a limit above zero":    {fault: status(429, "", "Rate limit: 0.5 a second"), code: fault.ProviderRateLimited, retry: true, waits: true},
		"payment required":      {fault: status(402, "", ""), code: fault.ProviderQuota},
		"rate limit":            {fault: status(429, "rate_limit_exceeded", ""), code: fault.ProviderRateLimited, retry: true, waits: true},
		"bad request":           {fault: status(400, "", ""), code: fault.ProviderRejected},
		"unknown model":         {fault: status(404, "model_not_found", ""), code: fault.ProviderRejected},
		"size error as 500":     {fault: status(500, "", "input is too large to process"), code: fault.ProviderRejected},
		"server error":          {fault: status(500, "", ""), code: fault.ProviderUnavailable, retry: true, charged: true},
		"a proxy's page":        {fault: body(502, "<html>zebra\x00</html>"), code: fault.ProviderUnavailable, retry: true, charged: true},
		"request timeout":       {fault: body(408, ""), code: fault.ProviderUnavailable, retry: true, charged: true},
		"dropped":               {fault: fakeopenai.Fault{Drop: true}, code: fault.ProviderUnavailable, retry: true, charged: true},
		"error inside a 200":    {fault: body(200, `{"error":{"message":"zebra"}}`), code: fault.ProviderUnavailable, retry: true, charged: true},
		"rate limit inside 200": {fault: body(200, `{"error":{"code":429,"message":"zebra"}}`), code: fault.ProviderRateLimited, retry: true, waits: true},
		"a bare error as 200":   {fault: body(200, `{"code":401,"msg":"zebra"}`), code: fault.ProviderAuth},
		"endless reply":         {fault: body(200, strings.Repeat(theirs, 1000)), code: fault.ProviderMalformed, retry: true, charged: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ai := &fakeopenai.Server{}
			ai.Fail(c.fault)
			e, settled := serve(t, ai)
			err := call(t.Context(), e)
			why := fault.From(err)
			if why == nil || why.Code != c.code || why.Retryable != c.retry || why.ResumeAt.IsZero() == c.waits {
				t.Fatalf("got %+v", why)
			}
			if shown := WithoutReason(why.Message) + why.Hint; strings.Contains(shown, theirs) {
				t.Errorf("our own words hold the provider's: %s", shown)
			}
			if want := map[bool]Tokens{true: bound}[c.charged]; len(*settled) != 1 || (*settled)[0] != want {
				t.Errorf("settled at %v, want %v once", *settled, want)
			}
			if n := len(ai.Requests("")); n != 1 {
				t.Errorf("made %d requests, want no retry", n)
			}
		})
	}
}

func TestReasonIsShownScrubbed(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("aB3xK9mQ2", 4)
	for body, want := range map[string]string{
		`{"error":{"message":"No such\n\tmodel \u001b[2J\u0000","code":"gone"}}`:                              "No such model [2J\ufffd",
		`[{"error":{"code":400,"message":"Not here."}}]`:                                                      "Not here.",
		`{"error":{"message":"Failed","metadata":{"raw":"{\"message\":\"Busy\"}","flagged_input":"x := 1"}}}`: "Failed: Busy",
		`{"detail":[{"loc":["body","n"],"msg":"Extra inputs","input":"x := 1"}]}`:                             "body: n: Extra inputs",
		"Bad " + testKey + ", " + testKey[:10] + "*** and " + token:                                           "Bad [REDACTED], [REDACTED] and [REDACTED]",
		strings.Repeat("no ", 1000): strings.Repeat("no ", 100),
		"<html>Denied</html>":       "",
	} {
		ai := &fakeopenai.Server{}
		ai.Fail(fakeopenai.Fault{Status: 400, Body: body})
		e, _ := serve(t, ai)
		err := call(t.Context(), e)
		_, got, _ := strings.Cut(err.Error(), reasonMark)
		if got[:min(len(got), 300)] != want || len(got) > maxReasonBytes+len("…") || strings.Contains(everything(err), testKey[:10]) {
			t.Errorf("%.80s: got %q", body, got)
		}
	}
}

func TestWaitIsReadFromTheBody(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]time.Duration{
		`[{"error":{"message":"Quota exceeded.","details":[{"retryDelay":"38s"}]}}]`:                                         38 * time.Second,
		`{"error":{"message":"limit: 20\nPlease retry in 9.5s.","details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}}`: maxWait,
		"Please retry in 41.5s.":         41500 * time.Millisecond,
		"Please try again in 7m12s.":     432 * time.Second,
		"Please try again in 20ms.":      minWait,
		"Please retry after 25 seconds.": 25 * time.Second,
		"Try again in 2 minutes":         2 * time.Minute,
		"30 messages a minute":           defaultWait,
	} {
		before := time.Now()
		got := Endpoint{}.explainRefusal(refusalIn(&http.Response{StatusCode: 429}, []byte(body))).ResumeAt
		if got.Before(before.Add(want)) || got.After(time.Now().Add(want)) {
			t.Errorf("%s: waits %s, want %s", body, got.Sub(before), want)
		}
	}
}

func TestSettlesAtReportedUsage(t *testing.T) {
	t.Parallel()
	for usage, want := range map[string]Tokens{
		`{"prompt_tokens":7,"completion_tokens":3,"total_tokens":10}`: {7, 3},
		`{"prompt_tokens":7,"completion_tokens":3,"total_tokens":60}`: {7, 53},
		`{"total_tokens":9}`:                          {9, bound.Output},
		`{"prompt_tokens":0,"completion_tokens":0}`:   bound,
		`{"prompt_tokens":-5,"completion_tokens":-5}`: bound,
		`{"prompt_tokens":1e30}`:                      bound,
		`null`:                                        bound,
	} {
		ai := &fakeopenai.Server{}
		ai.Fail(fakeopenai.Fault{Status: 200, Body: `{"error":null,"usage":` + usage + `}`})
		e, settled := serve(t, ai)
		if err := call(t.Context(), e); err != nil || (*settled)[0] != want {
			t.Errorf("usage %s: settled at %v with error %v, want %v", usage, *settled, err, want)
		}
	}
}

func TestCallThatIsCutShortStaysCharged(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	ai := &fakeopenai.Server{Intercept: func(fakeopenai.Request) *fakeopenai.Fault {
		cancel()
		return &fakeopenai.Fault{Delay: time.Hour}
	}}
	e, settled := serve(t, ai)
	if err := call(ctx, e); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled call: got %v", err)
	}
	e.Timeout = 50 * time.Millisecond
	if why := fault.From(call(t.Context(), e)); why.Code != fault.ProviderUnavailable || !strings.Contains(why.Hint, "review.timeout") {
		t.Errorf("hung call: got %+v", why)
	}
	if len(*settled) != 2 || (*settled)[0] != bound || (*settled)[1] != bound {
		t.Errorf("settled at %v, want the bound twice", *settled)
	}
}

func TestCallThatNeverLeftCostsNothing(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	selfSigned := httptest.NewUnstartedServer(nil)
	selfSigned.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	for want, adjust := range map[string]func(*Endpoint){
		"cannot be reached": func(e *Endpoint) { e.BaseURL = closed.URL },
		"is not trusted":    func(e *Endpoint) { e.BaseURL = selfSigned.URL },
		"no key has":        func(e *Endpoint) { e.Key = func() string { return "two\nlines" } },
	} {
		e, settled := serve(t, &fakeopenai.Server{})
		adjust(&e)
		if err := call(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) || (*settled)[0] != (Tokens{}) {
			t.Errorf("want %q at no cost, got %v at %v", want, err, *settled)
		}
	}
}

func TestRefusedReservationReadsNoKeyAndSendsNothing(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	e, _ := serve(t, ai)
	e.Meter = func(context.Context, Tokens) (func(Tokens), error) {
		return nil, fault.New(fault.CeilingReached, "full")
	}
	e.Key = func() string { t.Error("the key was read"); return "" }
	if err := call(t.Context(), e); !fault.Is(err, fault.CeilingReached) || len(ai.Requests("")) > 0 {
		t.Errorf("got %v after %d requests", err, len(ai.Requests("")))
	}
}

func TestMissingV1IsNamed(t *testing.T) {
	t.Parallel()
	e, _ := serve(t, &fakeopenai.Server{})
	right := e.BaseURL
	e.BaseURL = strings.TrimSuffix(right, "v1")
	why := fault.From(call(t.Context(), e))
	if why.Retryable || !strings.Contains(why.Message, "/v1") || !strings.Contains(why.Hint, `"`+right+`"`) {
		t.Errorf("got %+v", why)
	}
	azure := Endpoint{BaseURL: "https://acme.openai.azure.com/openai/deployments/chat"}.explainRefusal(refusalIn(&http.Response{StatusCode: 404}, nil))
	if !strings.Contains(azure.Hint, `"https://acme.openai.azure.com/openai/v1"`) {
		t.Errorf("got %+v", azure)
	}
	e.BaseURL = right + "/"
	if err := call(t.Context(), e); err != nil {
		t.Errorf("with a final slash: %v", err)
	}
}

func TestNothingFollowsARedirect(t *testing.T) {
	t.Parallel()
	other := &fakeopenai.Server{}
	elsewhere, _ := serve(t, other)
	for _, status := range []int{301, 302, 307, 308} {
		ai := &fakeopenai.Server{}
		ai.Fail(fakeopenai.Fault{Status: status, Header: http.Header{"Location": {elsewhere.BaseURL + "/chat/completions"}}})
		e, _ := serve(t, ai)
		if err := call(t.Context(), e); !fault.Is(err, fault.ProviderRejected) || !strings.Contains(err.Error(), "redirect") {
			t.Errorf("%d: got %v", status, err)
		}
	}
	if n := len(other.Requests("")); n > 0 {
		t.Errorf("%d requests followed", n)
	}
}

func TestAmbientSettingsAreNotRead(t *testing.T) {
	other := &fakeopenai.Server{}
	elsewhere, _ := serve(t, other)
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"} {
		t.Setenv("OPENAI_"+name, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient")
	t.Setenv("OPENAI_BASE_URL", elsewhere.BaseURL)
	ai := &fakeopenai.Server{}
	e, _ := serve(t, ai)
	e.Key = func() string { return "" }
	if err := call(t.Context(), e); err != nil {
		t.Fatalf("a server that needs no key: %v", err)
	}
	header := ai.Requests("")[0].Header
	if strings.Contains(fmt.Sprint(header), "ambient") || header["Authorization"] != nil || len(other.Requests("")) > 0 {
		t.Errorf("sent %v", header)
	}
}

func TestKey(t *testing.T) {
	t.Parallel()
	e, _ := serve(t, &fakeopenai.Server{Key: testKey})
	e.Key = func() string { return testKey + "\r\n" }
	if err := call(t.Context(), e); err != nil {
		t.Errorf("a key read from a file, with its line ending: %v", err)
	}
	e.Key = func() string { return "" }
	if why := fault.From(call(t.Context(), e)); why.Code != fault.ProviderAuth || why.Hint != "set THE_KEY" {
		t.Errorf("no key: got %+v", why)
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-3": 0, "NaN": 0, "0": minWait, "90": 90 * time.Second, "2.5": 2500 * time.Millisecond, "1e99": maxWait,
		"Mon, 02 Jan 2006 15:04:05 GMT": minWait, "Fri, 01 Jan 2900 00:00:00 GMT": maxWait,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("Retry-After %q: got %s, want %s", value, got, want)
		}
	}
}

func TestEchoedRequestIsNotTakenForTheReason(t *testing.T) {
	t.Parallel()
	body := `{"detail":[{"loc":["body","dimensions"],"msg":"Extra inputs","input":"panic(\"line too long\")"}]}`
	if r := refusalIn(&http.Response{StatusCode: 422}, []byte(body)); r.TooLarge() || !r.Mentions("dimensions") {
		t.Errorf("read %q", r.said())
	}
}

func FuzzReply(f *testing.F) {
	f.Add(uint16(400), `{"error":{"message":"too long","code":null}}`)
	f.Add(uint16(200), `{"error":{"code":429,"message":"slow"},"usage":{"total_tokens":-1}}`)
	f.Add(uint16(502), "<html>")
	f.Fuzz(func(t *testing.T, status uint16, body string) {
		if used := reportedUsage([]byte(body)); used.Input < 0 || used.Output < 0 {
			t.Errorf("usage %v would refund money", used)
		}
		if refusalIn(&http.Response{StatusCode: int(status)}, []byte(body)) == nil && status/100 != 2 {
			t.Errorf("status %d was taken for success", status)
		}
	})
}
