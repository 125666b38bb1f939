package talk

import (
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
)

func TestWhatCountsAsAQuestion(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		"Why?": true, "how would I fix that": true, "Please explain.": true, "为什么？": true, "Is https://example.com/a wrong too?": true,
		"Fixed.": false, "What a catch, thanks": false, "> Why?\n\nDone.": false, "Now `a ? b : c`.": false, "See https://example.com/?a=1": false,
	} {
		if got := asks(scrub.Clean(body)); got != want {
			t.Errorf("%q: got %t", body, got)
		}
	}
}

func TestThePromptFollowsMovedCodeAndFitsItsBudget(t *testing.T) {
	t.Parallel()
	long := scrub.Clean(strings.Repeat("many words of no use ", 2000))
	q := question{
		finding: finding.Finding{File: "cart.go", Line: 3, Rationale: long, QuotedCode: scrub.Const("total += price * quantity\n}")},
		file:    scrub.Clean(strings.Repeat("}\n", 500) + "\ttotal += price * quantity\n" + strings.Repeat("}\n", 500)),
		grounds: grounds{precedents: []finding.Occurrence{{Finding: finding.Finding{Rationale: long, QuotedCode: long}}}},
	}
	for range 40 {
		q.thread = append(q.thread, turn{"ann", long})
	}
	q.thread = append(q.thread, turn{"bob", scrub.Const("Does it overflow?")})
	for _, budget := range []int{2000, 32000} {
		user := q.prompt(budget).String()
		if used := lexical.Tokens(system + user); used > budget || !strings.Contains(user, "501 \ttotal += price") || !strings.Contains(user, "Does it overflow?") {
			t.Errorf("%d tokens for a budget of %d:\n%.2000s", used, budget, user)
		}
	}
}
