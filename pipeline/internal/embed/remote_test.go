package embed

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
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

const remoteDim = 8

func remoteOn(t *testing.T, ai *fakeopenai.Server) *Remote {
	ai.Dim = remoteDim
	server := httptest.NewServer(ai)
	t.Cleanup(server.Close)
	return &Remote{
		Endpoint: provider.Endpoint{BaseURL: server.URL + "/v1", Section: "embedding", Key: func() string { return "" }, Timeout: time.Minute, MaxReplyBytes: 1 << 22},
		Model:    "m", In: Space{Key: "m", Dim: remoteDim}, BatchSize: 128, Learned: new(Learned),
	}
}

func numbered(n int) []scrub.Text {
	texts := make([]scrub.Text, n)
	for i := range texts {
		texts[i] = scrub.Sprintf("call(%d)", i)
	}
	return texts
}

func long(n int) scrub.Text { return scrub.Clean(strings.Repeat("total += é ", n/12+1)).Truncate(n) }

// embedAll requires each text but those excepted to get its own unit vector.
func embedAll(t *testing.T, r *Remote, texts []scrub.Text, except ...int) [][]float32 {
	t.Helper()
	vectors, err := r.Embed(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) {
		t.Fatalf("got %d vectors for %d texts, and error %v", len(vectors), len(texts), err)
	}
	for i, text := range texts {
		want := fakeopenai.Vector("m", text.String(), r.In.Dim)
		var squares float64
		for _, x := range want {
			squares += float64(x) * float64(x)
		}
		same := slices.EqualFunc(vectors[i], want, func(got, raw float32) bool { return math.Abs(float64(got)-float64(raw)/math.Sqrt(squares)) < 1e-6 })
		if !same && !slices.Contains(except, i) {
			t.Errorf("text %d has the vector %v", i, vectors[i])
		}
	}
	return vectors
}

func refused(ai *fakeopenai.Server) (n int) {
	for _, request := range ai.Requests("") {
		if request.Status != 200 {
			n++
		}
	}
	return n
}

// rejecting fails each request that holds an input of which bad is true.
func rejecting(bad func(string) bool, with *fakeopenai.Fault) *fakeopenai.Server {
	return &fakeopenai.Server{Intercept: func(r fakeopenai.Request) *fakeopenai.Fault {
		if slices.ContainsFunc(r.Inputs, bad) {
			return with
		}
		return nil
	}}
}

func TestRemoteSendsEachDistinctTextOnceAndNoBlank(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	r := remoteOn(t, ai)
	r.BatchSize = 4
	texts := slices.Concat([]scrub.Text{{}, scrub.Const(" \n\t")}, numbered(10), numbered(10))
	if vectors := embedAll(t, r, texts, 0, 1); vectors[0] != nil || vectors[1] != nil {
		t.Error("a blank text has a vector")
	}
	var sizes []int
	for _, request := range ai.Requests("") {
		sizes = append(sizes, len(request.Inputs))
	}
	if !slices.Equal(sizes, []int{4, 4, 2}) {
		t.Errorf("sent batches of %v", sizes)
	}
}

func TestRemoteStaysInsideTheLimits(t *testing.T) {
	t.Parallel()
	texts := []scrub.Text{long(210_000)}
	for i := range 200 {
		texts = append(texts, scrub.Sprintf("%d %s", i, long(7000)))
	}
	for _, ceiling := range []int{0, 20_000, 100} {
		ai := &fakeopenai.Server{}
		r := remoteOn(t, ai)
		r.BatchSize, r.MaxRequestTokens = 2048, ceiling
		var bounds []int
		r.Endpoint.Meter = func(_ context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
			bounds = append(bounds, bound.Input)
			return func(provider.Tokens) {}, nil
		}
		vectors, err := r.Embed(t.Context(), texts)
		if err != nil || refused(ai) > 0 || slices.ContainsFunc(vectors, func(v []float32) bool { return v == nil }) {
			t.Fatalf("ceiling %d: error %v, %d requests refused", ceiling, err, refused(ai))
		}
		for i, request := range ai.Requests("") {
			// The worst tokeniser makes a token of each byte.
			if worst := len(strings.Join(request.Inputs, "..")); worst > bounds[i] || ceiling > 0 && bounds[i] > ceiling {
				t.Errorf("ceiling %d: reserved %d for up to %d tokens", ceiling, bounds[i], worst)
			}
		}
	}
}

func TestRemoteHalvesABatchOfTooManyAndRemembers(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{Intercept: func(r fakeopenai.Request) *fakeopenai.Fault {
		return map[bool]*fakeopenai.Fault{true: fakeopenai.Error(400, "", "Nein.")}[len(r.Inputs) > 16]
	}}
	r := remoteOn(t, ai)
	embedAll(t, r, numbered(17))
	embedAll(t, r, numbered(100))
	if n := refused(ai); n != 1 {
		t.Errorf("was refused %d times, want once", n)
	}
}

func TestRemoteShrinksATextThatIsTooLong(t *testing.T) {
	t.Parallel()
	for server, refusal := range map[string]*fakeopenai.Fault{
		"OpenAI":      fakeopenai.Error(400, "", "This model's maximum context length is 512 tokens"),
		"Ollama":      {Status: 400, Body: `{"error":"the input length exceeds the context length"}`},
		"llama.cpp":   {Status: 500, Body: `{"error":{"code":500,"message":"input is too large to process. increase the physical batch size"}}`},
		"vLLM":        {Status: 400, Body: `{"object":"error","message":"The prompt is longer than the maximum model length"}`},
		"a proxy":     {Status: 413, Body: "<html>"},
		"other words": fakeopenai.Error(422, "", "Zu lang."),
		"a crash":     fakeopenai.Error(500, "", "EOF"),
	} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			r := remoteOn(t, rejecting(func(input string) bool { return len(input) > 600 }, refusal))
			if vectors := embedAll(t, r, slices.Insert(numbered(9), 4, long(5000)), 4); vectors[4] == nil {
				t.Error("the long text has no vector")
			}
		})
	}
}

func TestRemoteGoesOnPastARejectedText(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*fakeopenai.Fault{
		fakeopenai.Error(400, "content_filter", "no"),
		fakeopenai.Error(422, "", "no"),
		fakeopenai.Error(400, "", "too long"),
		fakeopenai.Error(500, "", "could not finish"),
		{Status: 403, Body: "<html>"},
		fakeopenai.Error(500, "", "failed to encode response: json: unsupported value: NaN"),
	} {
		r := remoteOn(t, rejecting(func(input string) bool { return input == "call(0)" || input == "call(13)" }, refusal))
		if vectors := embedAll(t, r, numbered(20), 0, 13); vectors[0] != nil || vectors[13] != nil {
			t.Error("a rejected text has a vector")
		}
		if vectors := embedAll(t, r, numbered(1), 0); vectors[0] != nil {
			t.Error("a rejected text, alone, has a vector")
		}
	}
}

func TestRemoteProbesWhatLooksLikeAnOutageWhenItRepeats(t *testing.T) {
	t.Parallel()
	for _, failure := range []*fakeopenai.Fault{{Status: 502}, {Status: 503}, {Drop: true}, {Status: 200, Body: `{"data":[{"embedding":[null]}]}`}} {
		ai := rejecting(func(input string) bool { return input == "call(13)" }, failure)
		r := remoteOn(t, ai)
		if _, err := r.Embed(t.Context(), numbered(20)); err == nil || !fault.From(err).Retryable || len(ai.Requests("")) != 1 {
			t.Errorf("%+v: got %v after %d requests", failure, err, len(ai.Requests("")))
		}
		if vectors := embedAll(t, r, numbered(20), 13); vectors[13] != nil {
			t.Errorf("%+v: the text has a vector", failure)
		}
	}
}

func TestRemoteBlamesNoTextForAFailingServer(t *testing.T) {
	t.Parallel()
	fails, works := fakeopenai.Fault{Status: 500}, fakeopenai.Fault{}
	ai := &fakeopenai.Server{}
	r := remoteOn(t, ai)
	ai.Fail(fails, works, fails, works)
	embedAll(t, r, numbered(1))
	// It goes down for good just as the text has its last try.
	ai.Fail(fails, works, fails, works, fails, fails)
	if _, err := r.Embed(t.Context(), numbered(1)); !fault.Is(err, fault.ProviderUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestRemoteThatRejectsEverythingIsAnError(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 100} {
		ai := rejecting(func(string) bool { return true }, fakeopenai.Error(400, "", "this is no embedding model"))
		_, err := remoteOn(t, ai).Embed(t.Context(), numbered(n))
		if !fault.Is(err, fault.ProviderRejected) || refused(ai) != 3 {
			t.Errorf("%d texts: got %v after %d requests", n, err, refused(ai))
		}
	}
}

func TestRemoteAsksForDimensionsOnlyWhenConfigured(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	r := remoteOn(t, ai)
	embedAll(t, r, numbered(1))
	r.AskDim, r.In.Dim = true, 5
	embedAll(t, r, numbered(1))
	if sent := ai.Requests(""); sent[0].Has("dimensions") || !sent[1].Has("dimensions") {
		t.Errorf("sent %s and %s", sent[0].Body, sent[1].Body)
	}
}

func TestRemoteStopsAskingForDimensionsOnceRefused(t *testing.T) {
	t.Parallel()
	for _, message := range []string{"Nein.", `Model "m" does not support matryoshka representation`} {
		ai := &fakeopenai.Server{Intercept: func(r fakeopenai.Request) *fakeopenai.Fault {
			if r.Has("dimensions") {
				return fakeopenai.Error(400, "", message)
			}
			return nil
		}}
		r := remoteOn(t, ai)
		r.AskDim = true
		embedAll(t, r, numbered(3))
		r.In.Dim = 5
		_, err := r.Embed(t.Context(), numbered(3))
		if why := fault.From(err); why == nil || why.Retryable || why.Hint != "set embedding.dim = 8" || refused(ai) != 2 {
			t.Errorf("a model of another width: got %+v after %d refusals", why, refused(ai))
		}
	}
}

func TestRemoteStopsAskingForBase64OnceRefused(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{Intercept: func(r fakeopenai.Request) *fakeopenai.Fault {
		if r.Has("encoding_format") {
			return fakeopenai.Error(400, "", "Nein.")
		}
		return nil
	}}
	r := remoteOn(t, ai)
	embedAll(t, r, numbered(3))
	embedAll(t, r, numbered(5))
	if n := refused(ai); n != 2 {
		t.Errorf("was refused %d times, want a batch and a control text", n)
	}
}

func TestRemoteUsesWhatIsLeftOfTheBudgetAndKeepsIt(t *testing.T) {
	t.Parallel()
	r := remoteOn(t, &fakeopenai.Server{})
	left := 7*(len("call(0)")+inputOverhead) + 3
	r.Endpoint.Meter = func(_ context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
		if bound.Input > left {
			return nil, fault.New(fault.CeilingReached, "full")
		}
		left -= bound.Input
		return func(provider.Tokens) {}, nil
	}
	vectors, err := r.Embed(t.Context(), numbered(10))
	if got := slices.IndexFunc(vectors, func(v []float32) bool { return v == nil }); got != 7 || !fault.Is(err, fault.CeilingReached) {
		t.Errorf("embedded %d texts, then %v", got, err)
	}
}

func pair(first, second string) string { return `{"data":[{` + first + `},{` + second + `}]}` }

func packed(values ...float32) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, values)
	return fmt.Sprintf(`"embedding":%q`, base64.StdEncoding.EncodeToString(raw))
}

const firstOfPair = `"index":0,"embedding":[3,4]`

var malformedReplies = map[string]string{
	"a page":          "<html>",
	"nothing":         "",
	"cut short":       pair(firstOfPair, firstOfPair)[:30],
	"no data":         `{}`,
	"too few":         `{"data":[{` + firstOfPair + `}]}`,
	"too many":        pair(firstOfPair, `"index":1,"embedding":[1,1]},{"index":2,"embedding":[1,1]`),
	"an index twice":  pair(firstOfPair, firstOfPair),
	"index too high":  pair(firstOfPair, `"index":2,"embedding":[1,1]`),
	"index below 0":   pair(firstOfPair, `"index":-1,"embedding":[1,1]`),
	"no vector":       pair(firstOfPair, `"index":1`),
	"null vector":     pair(firstOfPair, `"index":1,"embedding":null`),
	"uneven":          pair(firstOfPair, `"index":1,"embedding":[1,1,1]`),
	"another width":   pair(`"index":0,"embedding":[1]`, `"index":1,"embedding":[1]`),
	"zero":            pair(firstOfPair, `"index":1,"embedding":[0,0]`),
	"null element":    pair(firstOfPair, `"index":1,"embedding":[1,null]`),
	"bare NaN":        pair(firstOfPair, `"index":1,"embedding":[1,NaN]`),
	"overflow":        pair(firstOfPair, `"index":1,"embedding":[1,1e99]`),
	"packed NaN":      pair(firstOfPair, `"index":1,`+packed(1, float32(math.NaN()))),
	"packed infinity": pair(firstOfPair, `"index":1,`+packed(1, float32(math.Inf(1)))),
	"half a float":    pair(firstOfPair, `"index":1,"embedding":"AAAAAAAA"`),
}

func TestMalformedReplyGivesNoVector(t *testing.T) {
	t.Parallel()
	ai := &fakeopenai.Server{}
	r := remoteOn(t, ai)
	r.In.Dim = 2
	for name, body := range malformedReplies {
		ai.Fail(fakeopenai.Fault{Status: 200, Body: body})
		if vectors, err := r.Embed(t.Context(), numbered(2)); !fault.Is(err, fault.ProviderMalformed) || vectors[0] != nil || vectors[1] != nil {
			t.Errorf("%s: got %v and %v", name, vectors, err)
		}
	}
}

func TestReplyInOtherForms(t *testing.T) {
	t.Parallel()
	r := Remote{In: Space{Dim: 2}}
	for name, body := range map[string]string{
		"base64":              pair(`"index":1,`+packed(0, -2), `"index":0,`+packed(3, 4)),
		"zero index left out": pair(`"index":1,"embedding":[0,-2]`, `"embedding":[3,4]`),
		"no indexes":          pair(`"embedding":[3,4]`, `"embedding":[0,-2]`),
	} {
		if got, err := r.decode([]byte(body), 2); err != nil || fmt.Sprint(got) != "[[0.6 0.8] [0 -1]]" {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(pair(firstOfPair, `"index":1,`+packed(1, 2)))
	for _, body := range malformedReplies {
		f.Add(body)
	}
	r := Remote{In: Space{Dim: 2}}
	f.Fuzz(func(t *testing.T, body string) {
		vectors, _ := r.decode([]byte(body), 2)
		for _, v := range vectors {
			if len(v) != 2 || !(math.Abs(math.Hypot(float64(v[0]), float64(v[1]))-1) < 1e-5) {
				t.Errorf("accepted %v", v)
			}
		}
	})
}
