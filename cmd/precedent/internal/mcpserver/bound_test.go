package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline"
)

// received is data as an agent gets it.
func received[T any](t *testing.T, data any) (answer T, left leftOut) {
	t.Helper()
	data, err := bounded(data)
	if err != nil {
		t.Fatal(err)
	}
	raw, _ := json.Marshal(data)
	var notice struct {
		LeftOut leftOut `json:"left_out"`
	}
	if json.Unmarshal(raw, &answer) != nil || json.Unmarshal(raw, &notice) != nil || len(raw) > 32_000 {
		t.Fatalf("%d bytes: %.300s", len(raw), raw)
	}
	return answer, notice.LeftOut
}

func decoded[T any](t *testing.T, format string, args ...any) (value T) {
	t.Helper()
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var long = scrub.Clean("first " + strings.Repeat("é <b> ", 2000) + "last")

func TestALongRecallKeepsEveryPrecedentAndItsFlaggedLine(t *testing.T) {
	t.Parallel()
	p := finding.Precedent{QuotedCode: long, Rationale: long, Match: finding.Match{Matched: make([]finding.Matched, 400)}}
	got, left := received[pipeline.Recalled](t, pipeline.Recalled{Precedents: slices.Repeat([]finding.Precedent{p}, 5), Unshown: 3})
	if len(got.Precedents) != 5 || left.Shortened != 15 || left.Entries["unshown"] != 3 || !strings.Contains(left.How, "--all") {
		t.Fatalf("%d precedents, and %+v", len(got.Precedents), left)
	}
	if p = got.Precedents[0]; !strings.HasSuffix(p.QuotedCode.String(), "last") || !strings.HasPrefix(p.Rationale.String(), "first") {
		t.Errorf("%+v", p)
	}
}

func TestALongReviewAccountsForAllThatItDrops(t *testing.T) {
	t.Parallel()
	review := pipeline.Review{
		ID: 1 << 60, Summary: long, Files: make([]pipeline.ReviewFile, 5000), Precedents: make([]finding.Precedent, 30),
		Findings: slices.Repeat([]finding.Finding{{Rationale: long, SuggestedPatch: long}}, 100),
	}
	review.Precedents[29].Applies = true
	got, left := received[pipeline.Review](t, review)
	for list, kept := range map[string][2]int{"findings": {len(got.Findings), 100}, "files": {len(got.Files), 5000}, "precedents": {len(got.Precedents), 30}} {
		if kept[0] == 0 || kept[0]+left.Entries[list] != kept[1] {
			t.Errorf("%s: %d kept and %d left out of %d", list, kept[0], left.Entries[list], kept[1])
		}
	}
	if got.ID != review.ID || len(got.Findings) < 10 || !got.Findings[0].SuggestedPatch.IsZero() || len(got.Precedents) != 1 || !got.Precedents[0].Applies {
		t.Errorf("review %d, with %d findings and the precedents %+v", got.ID, len(got.Findings), got.Precedents)
	}
}

func TestACutPageLeadsToWhatItLacks(t *testing.T) {
	t.Parallel()
	entries := "[" + strings.Repeat(`{"path": "shop/total.go"},`, 999) + "{}]"
	for offset, page := range map[int]string{0: "null", 40: `{"offset": 40, "limit": 1000}`} {
		got, left := received[pipeline.SearchAnswer](t, decoded[pipeline.SearchAnswer](t, `{"results": %s, "page": %s}`, entries, page))
		if !got.Page.More || *got.Page.NextOffset != offset+len(got.Results) || len(got.Results)+left.Entries["results"] != 1000 {
			t.Errorf("%d results, %+v, %+v", len(got.Results), got.Page, left)
		}
	}
	if got, _ := received[pipeline.RefsAnswer](t, decoded[pipeline.RefsAnswer](t, `{"sites": %s}`, entries)); !got.More {
		t.Errorf("%d sites pass for all", len(got.Sites))
	}
}

func TestAnAnswerThatFitsIsWhole(t *testing.T) {
	t.Parallel()
	said := long.Truncate(5000)
	got, left := received[pipeline.Recalled](t, pipeline.Recalled{Precedents: []finding.Precedent{{Rationale: said}}})
	if got.Precedents[0].Rationale != said || left.How != "" {
		t.Errorf("%+v", left)
	}
}
