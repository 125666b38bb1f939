package rules

import (
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/pipeline/internal/diff"
	"precedent/store"
)

func TestAProposedRuleLeavesAFileItsOwnWay(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status finding.RuleStatus
		around string
		want   int
	}{{finding.Proposed, "    ", 1}, {finding.Proposed, "\t", 0}, {finding.Approved, "\t", 1}} {
		files, err := diff.Parse(strings.NewReader("--- a/x.sh\n+++ b/x.sh\n@@ -1,2 +1,3 @@\n " + c.around + "fetch\n+\tbuild\n " + c.around + "ship\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got := apply([]store.Rule{{Status: c.status, Pattern: `^\t`}}, files, false)[0].matched; len(got) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestLinesHaveOneShapeIfOnlyTheirVariablesDiffer(t *testing.T) {
	t.Parallel()
	shape := shapeOf("require(user != null, 3);")
	for line, want := range map[string]bool{"  require(cart!=null, 12);\n": true, "expect(user != null, 3);": false, "require(user != other, 3);": false} {
		if got := shapeOf(line) == shape; got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}
