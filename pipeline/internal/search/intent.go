package search

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// retriever is one way of finding candidates.
type retriever int

const (
	bySymbol retriever = iota
	byPath
	byText
	byVector
	retrievers
)

func (r retriever) String() string { return [...]string{"symbol", "path", "text", "vector"}[r] }

// direction says which neighbours of the best symbols join the results.
type direction int

const (
	callers direction = 1 << iota
	callees
	callSites
)

// intent is what kind of answer a query wants.
type intent struct {
	name    string
	weights [retrievers]float64
	budget  int
	graph   direction
	// summaries puts outlines ahead of bodies.
	summaries bool
	// cues are the words that ask the question, and are no part of its subject.
	cues []string
}

type rule struct {
	intent
	pattern *regexp.Regexp
}

var keyword = intent{name: "keyword", weights: [...]float64{0.6, 0.5, 1, 0.7}, budget: 1500}

// rules are in order of precedence.
var rules = sync.OnceValue(func() []rule {
	on := func(pattern, cues string, i intent) rule {
		i.cues = strings.Fields(cues)
		return rule{i, regexp.MustCompile(pattern)}
	}
	return []rule{
		on(`traceback|stack ?trace|exceptions?\b|error:|panic:|\bwhy\b.*\b(fail|crash|panic|throw|break|error)`,
			"traceback stacktrace recent",
			intent{name: "debugging", weights: [...]float64{0.6, 0.3, 1, 0.4}, budget: 1800}),
		on(`\b(who|what|which \w+) (calls?|uses?|invokes?|references?)\b|\b(callers?|usages?|uses|references?|refs|call ?sites?) (of|to|for)\b|`+
			`\bfind (all )?(callers|usages|references|refs)\b|\bwhere\b.*\b(called|used|referenced|invoked)\W*$|\b(callers|usages)\W*$`,
			"call calls called caller callers use uses used usage usages invoke invokes invoked reference references referenced refs site sites callsites find code functions files",
			intent{name: "find_references", weights: [...]float64{1, 0.2, 0.3, 0.2}, budget: 1500, graph: callSites}),
		on(`\bwhat\b.*\b(breaks?|affected|impacted)\b|\b(what|who|which \w+) (depends?|rel(y|ies)) on\b|\b(impact|dependents) of\b|blast radius|\bsafe to (change|remove|delete|rename)\b`,
			"break breaks affected impact impacted depend depends dependents rely relies blast radius safe change changes changed changing remove removed removing delete deleted rename renamed modify modified",
			intent{name: "impact", weights: [...]float64{1, 0.6, 0.3, 0.3}, budget: 1800, graph: callers}),
		on(`\bdata ?flow\b|\bflows? (of|from|to|through|into)\b|\b(how|where|trace)\b.*\bflows?\b|\bwhere\b.*\b(set|assigned|written|populated|comes? from)\W*$`,
			"data dataflow flow flows trace set assigned written populated come comes value",
			intent{name: "data_flow", weights: [...]float64{0.9, 0.3, 0.8, 0.6}, budget: 2000, graph: callers | callees}),
		on(`\b(overview|architecture|high.level|big picture)\b|\b(structure|layout) of\b|\b(project|repo|repository|code|codebase|package|module) (structure|layout)\b|\bhow\b.*\b(structured|organi[sz]ed|laid out)\b`,
			"overview architecture high level big picture structure structured layout organised organized laid project repo repository code codebase give",
			intent{name: "architecture", weights: [...]float64{0.4, 0.5, 0.6, 0.5}, budget: 2500, summaries: true}),
		on(`\bhow (does|do|is|are)\b|\bhow\b.*\bworks?\b|^\s*explain\b`,
			"work works explain implemented",
			intent{name: "how_it_works", weights: [...]float64{0.7, 0.3, 1, 0.8}, budget: 2200, graph: callees}),
		on(`\bwhere('s| is| are| do| does)\b|\b(definition|declaration|implementation) (of|for)\b|\b(defined|declared|definition)\W*$|^\s*locate\b`,
			"define defined definition declared declaration implemented implementation locate located find live lives",
			intent{name: "locate_implementation", weights: [...]float64{1, 0.7, 0.4, 0.2}, budget: 1500}),
	}
})

// intentOf merges every intent that the query matches. The first gives the name and the graph.
func intentOf(query string) intent {
	query = strings.ToLower(query)
	var merged intent
	for _, r := range rules() {
		if !r.pattern.MatchString(query) {
			continue
		}
		if merged.name == "" {
			merged.name, merged.graph = r.name, r.graph
		}
		for i, weight := range r.weights {
			merged.weights[i] = max(merged.weights[i], weight)
		}
		merged.budget, merged.summaries = max(merged.budget, r.budget), merged.summaries || r.summaries
		merged.cues = slices.Concat(merged.cues, r.cues)
	}
	if merged.name == "" {
		return keyword
	}
	return merged
}
