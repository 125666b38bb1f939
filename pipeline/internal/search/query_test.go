package search

import (
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/symbols"
)

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestIntent(t *testing.T) {
	t.Parallel()
	for name, queries := range map[string][]string{
		"debugging":             {"Traceback (most recent call last)", "stack trace in the parser", "NullPointerException at Cart", "ERROR: no rows", "why does login fail"},
		"find_references":       {"WHO CALLS parse", "callers of parse", "references to Config", "where is parse used?"},
		"impact":                {"what breaks if parse changes", "what depends on Config", "impact of removing parse"},
		"data_flow":             {"data flow of the token", "how does the order flow to billing", "where is timeout set"},
		"architecture":          {"give me an overview", "project structure", "how is the server organized"},
		"how_it_works":          {"how does retry work", "explain the scheduler"},
		"locate_implementation": {"where is Config", "definition of parse", "Where is parse defined?"},
		"keyword":               {"retry backoff", "overflow in the workflow", "error handling", "remove unused reference", ""},
	} {
		for _, query := range queries {
			want(t, query, intentOf(query).name, name)
		}
	}
}

func TestEachIntentHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	type settings struct {
		Weights   [retrievers]float64
		Budget    int
		Graph     direction
		Summaries bool
	}
	for query, expected := range map[string]settings{
		"where is parse":         {[...]float64{1, 0.7, 0.4, 0.2}, 1500, 0, false},
		"how does retry work":    {[...]float64{0.7, 0.3, 1, 0.8}, 2200, callees, false},
		"what depends on parse":  {[...]float64{1, 0.6, 0.3, 0.3}, 1800, callers, false},
		"who calls parse":        {[...]float64{1, 0.2, 0.3, 0.2}, 1500, callSites, false},
		"data flow of the token": {[...]float64{0.9, 0.3, 0.8, 0.6}, 2000, callers | callees, false},
		"error: no rows":         {[...]float64{0.6, 0.3, 1, 0.4}, 1800, 0, false},
		"overview":               {[...]float64{0.4, 0.5, 0.6, 0.5}, 2500, 0, true},
		"retry":                  {[...]float64{0.6, 0.5, 1, 0.7}, 1500, 0, false},
		// The highest weights and budget of both, the graph of the earlier, and summaries from either.
		"overview of who calls parse": {[...]float64{1, 0.5, 0.6, 0.5}, 2500, callSites, true},
	} {
		i := intentOf(query)
		want(t, query, settings{i.weights, i.budget, i.graph, i.summaries}, expected)
	}
	want(t, "the earliest rule's name", intentOf("overview of who calls parse").name, "find_references")
}

func TestWordsAndSymbolTerms(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ query, words, terms string }{
		{"where is the parseHTTPHeader defined", "parseHTTPHeader", "pars http header"},
		{"Get the SET of run ids to get", "Get SET run ids get", "get set run ids"},
		{"db id x", "db id", ""},
		{"what is the", "what is the", ""},
		{"who calls find", "find", "find"},
		{"where is find defined", "find", "find"},
		{"?! + x", "", ""},
		{"a & b | !(retry:*) <-> 'limit'", "retry limit", "retri limit"},
		{"retry method", "retry method", "retri"},
		{"重试 次数", "重 试 次 数", "重 试 次 数"},
	} {
		q := parseQuery(tc.query)
		want(t, tc.query+": words", strings.Join(q.words, " "), tc.words)
		want(t, tc.query+": symbol terms", strings.Join(q.symbolTerms(), " "), tc.terms)
	}
}

func TestAWordExpandsToItselfAndItsParts(t *testing.T) {
	t.Parallel()
	var got, expected []codeindex.Term
	for _, term := range parseQuery("x_readHTTPBody").textTerms() {
		got = append(got, term.term)
	}
	for _, stem := range []string{"xreadhttpbody", "read", "http", "bodi"} {
		expected = append(expected, codeindex.WordTerm(stem))
	}
	want(t, "terms", got, expected)
}

func TestOneKindFilters(t *testing.T) {
	t.Parallel()
	for query, kind := range map[string]symbols.Kind{
		"retry method": symbols.Method, "cache Classes": symbols.Class, "parse functions function": symbols.Function,
		"store interface": symbols.Interface, "status enums": symbols.Enum, "types of id": symbols.Type,
		"retry method class": 0, "type": 0, "retry": 0,
	} {
		want(t, query, parseQuery(query).kind, kind)
	}
}

func TestRipgrepSuggestions(t *testing.T) {
	t.Parallel()
	want(t, "one word", parseQuery("backoff").ripgrep(), []string{"rg -n -i -e 'backoff'"})
	want(t, "several", parseQuery("retry the longest backoff now").ripgrep(), []string{"rg -n -i -e 'longest'", "rg -n -i -e 'retry.*longest.*backoff'"})
	want(t, "none", parseQuery("?!").ripgrep(), nil)

	for _, command := range parseQuery("it's'; echo $(broken) `here` --files \"\\").ripgrep() {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", `rg() { echo $#; }; `+command).CombinedOutput()
		if err != nil || string(out) != "4\n" {
			t.Errorf("%s: the shell gave %q, %v", command, out, err)
		}
	}
}

func TestMessageMatch(t *testing.T) {
	t.Parallel()
	match := func(literal, text string) float64 {
		m, _ := messageMatch(literal, text, codeindex.PlainWords(text))
		return m
	}
	const pasted = `cannot open ledger "eu-west-2" for tenant 42: permission denied by policy`
	for _, template := range []string{
		`cannot open ledger %q for tenant %-5d: %w`, `cannot open ledger "{name}" for tenant {}: {err!r}`,
		`cannot open ledger \"${name}\" for tenant $id: #{e.message}`, `cannot open ledger "%(name)s" for tenant %1$zu: %s`,
	} {
		if got := match(template, pasted); got < 0.7 {
			t.Errorf("%s matches only %.2f", template, got)
		}
	}
	for _, other := range []string{"cannot open", "open ledger", "for tenant %d cannot open ledger", "cannot close ledger %q for good", ""} {
		if got := match(other, pasted); got >= match(`cannot open ledger %q`, pasted) {
			t.Errorf("%q matches %.2f", other, got)
		}
	}
	if cause, outer := match("permission denied by policy", pasted), match("cannot open ledger %q", pasted); cause >= outer {
		t.Errorf("the wrapped cause matches %.2f, and the outer message %.2f", cause, outer)
	}
	if with, without := match("unknown code: %d", "unknown code: 7"), match("unknown code %d", "unknown code: 7"); with <= without {
		t.Errorf("punctuation lost: %.2f against %.2f", with, without)
	}
	want(t, "two words inside a sentence", match("job list", "fix bugs in the job list filter"), 0)
}

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"who calls Client.Start()", "where is the", `File "a.py", line 3`, "%", "{", `\`, "a::b->c#d", "重试", "%(x", "$"} {
		f.Add(seed, seed+" %s {x} y")
	}
	f.Fuzz(func(t *testing.T, text, literal string) {
		q := parseQuery(strings.ToValidUTF8(text, ""))
		q.symbolLookups()
		q.pairTerms()
		q.finder.find(literal)
		parseName(text)
		if len(q.words) > maxWords || len(q.textTerms()) > 3*maxWords {
			t.Fatalf("%d words", len(q.words))
		}
		if slices.ContainsFunc(q.ripgrep(), func(command string) bool { return strings.Count(command, "'") != 2 }) {
			t.Fatalf("badly quoted: %q", q.ripgrep())
		}
		if m, _ := messageMatch(literal, text, q.messageWords()); m < 0 || m > 1 || math.IsNaN(m) {
			t.Fatalf("match %v", m)
		}
	})
}
