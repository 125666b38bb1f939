package eval

import (
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

func TestSamePointGoesByProseAlone(t *testing.T) {
	t.Parallel()
	const point = "This leaks a descriptor whenever parsing fails."
	for _, c := range []struct {
		name, first, second, code string
		samePull, want            bool
	}{
		{name: "reworded", first: point, second: "nit: descriptors are leaked if parsing failed", want: true},
		{name: "Chinese", first: "这里没有关闭文件句柄", second: "文件句柄没有关闭", want: true},
		{name: "another point", first: point, second: "Sort the imports alphabetically."},
		{name: "one pull request", first: point, second: point, samePull: true},
		{name: "chatter", first: "Ditto, same here, I think. Thanks!", second: "Ditto, same here, I think. Thanks!"},
		{name: "suggestion", first: "```suggestion\r\nopen parse close\r\n```", second: "```suggestion\nopen parse close\n```"},
		{name: "quotation", first: "> " + point + "\nAgreed", second: "> " + point + "\nAgreed"},
		{name: "a name to use", first: "Prefer `safe_copy`: it checks bounds.", second: "safe_copy would check the bounds", want: true},
		{name: "a name in the code", first: "Prefer `safe_copy`: it checks bounds.", second: "safe_copy would check the bounds", code: "safe_copy(a, b)"},
		{name: "links", first: "@maintainer https://a.example/leak https://a.example/parse", second: "@maintainer https://a.example/leak https://a.example/parse"},
		{name: "the code's own words", first: "ledger balance rounding", second: "ledger balance rounding", code: "ledgerBalance := rounding(x)"},
	} {
		comments := []finding.Occurrence{comment("1", "a.go", scrub.Clean(c.code)), comment("2", "b.go", scrub.Clean(c.code))}
		comments[0].Rationale, comments[1].Rationale = scrub.Clean(c.first), scrub.Clean(c.second)
		if c.samePull {
			comments[0].PR, comments[1].PR = 7, 7
		}
		if labels := samePoints(newHistory(comments)); len(labels[0]) != 0 || (len(labels[1]) == 1) != c.want {
			t.Errorf("%s: got %v", c.name, labels)
		}
	}
}
