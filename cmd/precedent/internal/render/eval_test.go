package render

import (
	"strings"
	"testing"

	"precedent/pipeline"
)

func TestAnEvaluationLeadsWithItsSummary(t *testing.T) {
	t.Parallel()
	page := NewPage(false)
	Evaluation(page, pipeline.Evaluation{
		Summary: []pipeline.EvalStatement{{Headline: "It speaks seldom.", Detail: "Here is how."}},
		Gates:   []pipeline.Gate{{Status: "passed"}}, Passed: true,
	}, false)
	if paragraphs := strings.Split(page.buf.String(), "\n\n"); paragraphs[1] != "It speaks seldom.\n  Here is how." {
		t.Errorf("got %q", paragraphs)
	}
}
