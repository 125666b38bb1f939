package review

import (
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

func TestOfTwoUnplacedTwinsTheMoreSevereStays(t *testing.T) {
	t.Parallel()
	c := collector{result: &Result{}}
	for _, severity := range []finding.Severity{finding.Low, finding.Critical, finding.Medium} {
		c.addUnplaced(Finding{Finding: finding.Finding{File: "cart.go", Severity: severity, Rationale: scrub.Const("It overflows.")}})
	}
	if got := c.result.Unplaced; len(got) != 1 || got[0].Severity != finding.Critical {
		t.Errorf("got %+v", got)
	}
}
