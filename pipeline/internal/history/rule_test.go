package history

import (
	"fmt"
	"strings"
	"testing"
)

func ruleLine(id, rules string) string {
	return ownLine(id, `,"outcome_source":"thread","rules":[`+rules+`]`)
}

// rulesRead gives each rule as its id, status, wording, text and sources.
func rulesRead(t *testing.T, options Options, file string) string {
	t.Helper()
	var all []string
	for _, record := range read(t, options, file) {
		if r := record.Rule; r != nil {
			line := fmt.Sprint(r.ID, " ", r.Status, " ", r.WordedBy, " ", r.Text)
			for _, source := range r.Threads {
				line += " " + source.SourceID
			}
			all = append(all, line)
		}
	}
	return strings.Join(all, "; ")
}

func TestARuleIsRewordedOnlyIfItMayRepeatALostRow(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ wording, skipped, deleted, want string }{
		{"comment", "", "", "comment Text. a b c"},
		{"comment", "c", "", "comment Text. a b"},
		{"comment", "b", "", "comment A. a c"},
		{"summary", "c", "", "summary Text. a b"},
		{"summary", "", "b", "comment A. a c"},
		{"model", "", "", "model Text. a b c"},
		{"model", "c", "", "comment A. a b"},
		{"model", "", "a", "comment B. b c"},
		{"person", "b", "", "person Text. a c"},
		{"person", "abc", "", "person Text."},
		{"comment", "abc", "", ""},
	} {
		var file string
		for _, id := range []string{"c", "a", "b"} {
			if id == test.deleted {
				continue
			}
			part := fmt.Sprintf(`{"id":"r1","status":"approved","worded_by":%q,"sources":3,"position":%d,"sentence":"%s.","text":%q}`,
				test.wording, id[0]-'a'+1, strings.ToUpper(id), map[string]string{"b": "Text."}[id])
			if file += ruleLine(id, part); strings.Contains(test.skipped, id) {
				file = strings.Replace(file, id+`","file":"a.go"`, id+`","file":".env"`, 1)
			}
		}
		wantText(t, test.want, strings.TrimPrefix(rulesRead(t, plain, file), "r1 approved "))
	}
}

func TestOfJoinedExportsTheLaterDecisionIsRead(t *testing.T) {
	t.Parallel()
	older := ruleLine("a", `{"id":"r1","status":"approved","text":"Old.","decided_at":"2024-01-01T00:00:00Z"}`)
	newer := ruleLine("a", `{"id":"r1","status":"retired","text":"New.","decided_at":"2024-02-01T00:00:00Z"}`)
	for _, file := range []string{older + newer, newer + older, newer + newer} {
		wantText(t, "r1 retired person New.", rulesRead(t, plain, file))
	}
}

func TestPeoplesOwnColumnsAreNotTakenForAnExports(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		"id,file,quoted_code,rationale,Merged,Fix,fix,Rules\n1,a.go,a(),why,3 March,later,soon,E501",
		ownLine("1", `,"merged":"3 March","fix":{"by":"Friday"},"rules":["E501"]`),
	} {
		records := read(t, plain, file)
		wantText(t, "1 {  false}", len(records), records[0].Thread.Sequel)
	}
}

func TestARulesNumbersMayBeSpelledAsADataFrameDoes(t *testing.T) {
	t.Parallel()
	file := ruleLine("a", `{"id":"r1","status":"approved","text":"Do.","sources":2.0,"position":"2"}`) +
		ruleLine("b", `{"id":"r1","status":"approved","sources":"2","position":1.0}`)
	wantText(t, "r1 approved person Do. b a", rulesRead(t, plain, file))
	wantText(t, "rule r1: sources and position must be whole numbers", read(t, plain, ruleLine("a", `{"position":1.5,"id":"r1"}`))[1].Problem)
}
