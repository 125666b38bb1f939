package history

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

const (
	githubLines = `{"id":11,"path":"cart.go","diff_hunk":"@@ -1,2 +1,9 @@\n a\n-old\n+pay(n)","body":"Café?\r\n` + "```suggestion\\r\\npay(m)\\r\\n```" + `","user":null,"line":null,"original_line":2,"reactions":{"+1":2,"-1":1},"created_at":"2024-03-02T10:00:00Z","pull_request_url":"https://api.github.com/repos/Acme/Shop/pulls/7"}
{"id":12,"in_reply_to_id":11,"path":"cart.go","diff_hunk":"","body":"Done","user":{"login":"author"},"html_url":"https://git.example.com/acme/shop/pull/7#discussion_r12"}
`
	sarifLog = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}},
"versionControlProvenance": [{"repositoryUri": "https://github.com/acme/shop.git"}], "results": [
{"ruleId": "SA1", "message": {"text": "Café"}, "suppressions": [{"justification": "known"}], "locations": [{"physicalLocation": {"artifactLocation": {"uri": "gone.go"}, "region": {"startLine": 9, "snippet": {"text": "pay(n)"}}}}]},
{"message": {"text": "m"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///ci/job/src/cart.go"}, "region": {"startLine": 2}}}]},
{"message": {"text": "m"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "src/cart.go"}, "region": {"byteOffset": 12, "byteLength": 3}}}]},
{"message": 5},
{"message": {"text": "about the whole project"}}
]}]}
`
	diagnosticLine = `{"message": "Café", "code": {"value": "E1", "url": "https://example.com/E1"}, "location": {"path": "src/cart.go", "range": {"start": {"line": 2}, "end": {"line": 3}}}, "suggestions": [{"range": {"start": {"line": 2}, "end": {"line": 3}}, "text": "both()"}]`
	rdjsonResult   = `{"diagnostics": [` + "\n" + diagnosticLine + `}], "source": {"name": "lint"}, "severity": "ERROR"}` + "\n"
	rdjsonLines    = diagnosticLine + `, "source": {"name": "lint"}, "severity": "ERROR"}` + "\n"
)

func checkoutOf(t testing.TB) string {
	t.Helper()
	outside := t.TempDir()
	dir := filepath.Join(outside, "shop")
	for _, err := range []error{
		os.MkdirAll(filepath.Join(dir, "src"), 0o755),
		os.WriteFile(filepath.Join(dir, "src", "cart.go"), []byte("one()\r\ntwo\r\nthree()\r\n"), 0o644),
		os.WriteFile(filepath.Join(dir, ".env"), []byte("private\n"), 0o644),
		os.WriteFile(filepath.Join(outside, "notes.txt"), []byte("private\n"), 0o644),
		os.Symlink(".env", filepath.Join(dir, "link.go")),
		os.Symlink("..", filepath.Join(dir, "up")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantText(t *testing.T, want string, got ...any) {
	t.Helper()
	if got := strings.TrimSuffix(fmt.Sprintln(got...), "\n"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGitHubComments(t *testing.T) {
	t.Parallel()
	records := read(t, plain, githubLines)
	first, reply := records[0].Thread, records[1].Reply
	wantText(t, "acme/shop 11 7 2 a\npay(n) pay(m) {false true false 2 1}",
		records[0].Repo, first.SourceID, first.PR, first.Line, first.QuotedCode, first.SuggestedPatch, first.Signals)
	wantText(t, "acme/shop 11 12 author Done", records[1].Repo, reply.ThreadID, reply.SourceID, reply.Author, reply.Body)
}

func TestGitHubCommentsFromADataFrame(t *testing.T) {
	t.Parallel()
	for _, date := range []string{`1709373600000`, `"2024-03-02 10:00:00+0000"`} {
		framed := strings.NewReplacer(`_id":11`, `_id":11.0`, `"id":12`, `"id":"12"`, `_line":2`, `_line":2.0`, `"2024-03-02T10:00:00Z"`, date).Replace(githubLines)
		wantText(t, toJSON(read(t, plain, githubLines)), toJSON(read(t, plain, framed)))
	}
}

func githubComment(fields map[string]any) []byte {
	all := map[string]any{"id": 1, "path": "a.go", "body": "why", "diff_hunk": "@@ -0,0 +1 @@\n+a()", "author_association": "MEMBER"}
	for key, value := range fields {
		all[key] = value
	}
	raw, _ := json.Marshal(all)
	return raw
}

func TestQuotedCodeOfAComment(t *testing.T) {
	t.Parallel()
	const hunk = "@@ -1,40 +1,40 @@ func f() {\n a\n b\n-c\n+d\n e\n+f\n g"
	for want, fields := range map[string]map[string]any{
		"d e f g":     {"diff_hunk": hunk, "original_line": 6},
		"f g":         {"diff_hunk": hunk, "original_start_line": 5, "original_line": 6, "start_line": 1, "line": 30},
		"a b d e f g": {"diff_hunk": hunk, "start_line": 10, "line": 90},
		"b c e g":     {"diff_hunk": hunk, "side": "LEFT"},
		"a b c":       {"diff_hunk": "@@ -1,9 +1,9 @@\n a\n+x\n b\n-c\n\\ No newline at end of file", "side": "RIGHT"},
		"a":           {"diff_hunk": "@@ -0,0 +1,9 @@\n+a\n+\n+\n+\n+"},
	} {
		wantText(t, want, strings.Join(strings.Fields(plain.githubComment(githubComment(fields)).Thread.QuotedCode.String()), " "))
	}
	long := plain.githubComment(githubComment(map[string]any{"diff_hunk": "@@ -0,0 +1,99 @@" + strings.Repeat("\n+a()", 60)})).Thread
	wantText(t, "4 15", len(long.QuotedCode.Lines()), len(long.Context.Lines()))
	minified := plain.githubComment(githubComment(map[string]any{"diff_hunk": "@@ -0,0 +1 @@\n+" + strings.Repeat("é;", maxFieldBytes/2)})).Thread
	if n := minified.QuotedCode.Len(); n == 0 || n > maxFieldBytes {
		t.Errorf("a long line gave %d bytes of code", n)
	}
}

func TestSkippedComments(t *testing.T) {
	t.Parallel()
	wary := plain
	wary.SkipStrangers, wary.SkipBots = true, true
	for want, fields := range map[Reason]map[string]any{
		Stranger:  {"author_association": "NONE"},
		Bot:       {"user": map[string]string{"type": "Bot"}},
		NoCode:    {"subject_type": "file"},
		NoText:    {"body": " "},
		NeverSend: {"path": "tls/server.pem"},
		Invalid:   {"id": nil},
	} {
		wantText(t, string(want), wary.githubComment(githubComment(fields)).Skip)
	}
	if r := wary.githubComment(githubComment(map[string]any{"in_reply_to_id": 9, "author_association": "NONE"})); r != (Record{}) {
		t.Errorf("a stranger's reply gave %+v", r)
	}
	if r := wary.githubComment(githubComment(map[string]any{"author_association": nil})); r.Thread == nil {
		t.Errorf("a server that gives no association gave %+v", r)
	}
	ours := wary.githubComment(githubComment(map[string]any{"body": "<!-- precedent:finding:ab12 -->\nwhy", "reactions": map[string]int{"-1": 5}})).Thread
	wantText(t, "why 0", ours.Rationale, ours.ThumbsDown)
}

func TestAnalysersResults(t *testing.T) {
	t.Parallel()
	options := plain
	options.Checkout = checkoutOf(t)
	r := read(t, options, sarifLog)
	wantText(t, "acme/shop gone.go pay(n) sa1 lint dismissed known",
		r[0].Repo, r[0].Thread.File, r[0].Thread.QuotedCode, r[0].Thread.Category, r[0].Thread.Author, r[0].Thread.Outcome, r[0].Thread.OutcomeNote)
	wantText(t, "src/cart.go two one()\ntwo", r[1].Thread.File, r[1].Thread.QuotedCode, r[1].Thread.Context)
	wantText(t, "3 three()", r[2].Thread.Line, r[2].Thread.QuotedCode)
	wantText(t, "6:invalid 7:no_code", outline(r[3:]))

	whole, line := read(t, options, rdjsonResult)[0].Thread, read(t, options, rdjsonLines)[0].Thread
	wantText(t, "two\nthree() both() high lint e1 https://example.com/E1",
		whole.QuotedCode, whole.SuggestedPatch, whole.Severity, whole.Author, whole.Category, whole.URL)
	if whole.Occurrence != line.Occurrence {
		t.Errorf("rdjson gives %+v, and its lines %+v", whole, line)
	}
}

func TestResultsReadNothingButTheCheckout(t *testing.T) {
	t.Parallel()
	options := plain
	options.Checkout = checkoutOf(t)
	for name, want := range map[string]Reason{
		"../notes.txt": NoCode, filepath.Join(options.Checkout, "..", "notes.txt"): NoCode, "up/notes.txt": NoCode,
		"link.go": NoCode, "src": NoCode, ".env": NeverSend, "/ci/.env": NeverSend,
	} {
		r := read(t, options, `{"message": "m", "location": {"path": `+toJSON(name)+`, "range": {"start": {"line": 1}}}}`)[0]
		if r.Skip != want || r.Thread != nil {
			t.Errorf("%s: got %+v, want %s", name, r, want)
		}
	}
}

func TestCSVHoldsNoFormulaAndReadsBack(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"=1+1", "+1", "-x", "@cmd", "\tx", "  =1", "'=1", "''-1", "＝1", "'a'", "a;=1"} {
		var out bytes.Buffer
		w := NewWriter(&out, true, "acme/shop", nil)
		thread := store.Thread{Occurrence: finding.Occurrence{SourceID: "-1", Finding: finding.Finding{
			File: "@scope/a.js", QuotedCode: scrub.Clean(text), Rationale: scrub.Const("- why"),
		}}}
		if w.Write(thread) != nil || w.Flush() != nil {
			t.Fatal("cannot write")
		}
		rows, err := csv.NewReader(bytes.NewReader(out.Bytes())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range rows[1] {
			if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r＝") == 0 {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
		got := read(t, plain, out.String())[0].Thread
		wantText(t, "-1 @scope/a.js "+text+" - why", got.SourceID, got.File, got.QuotedCode, got.Rationale)
	}
	wantText(t, "'-v'", read(t, plain, "id,file,quoted_code,rationale\n1,a.py,'-v',why")[0].Thread.QuotedCode)
}

func TestEditingAnExportedGuessMakesItAStatement(t *testing.T) {
	t.Parallel()
	const guess = `,"outcome_source":"thread","outcome_note":"Done","replies":[{"body":"Done"}],"outcome":`
	wantText(t, "thread", read(t, plain, ownLine("a", guess+`"accepted"`))[0].Thread.OutcomeSource)
	wantText(t, "stated", read(t, plain, ownLine("a", guess+`"dismissed"`))[0].Thread.OutcomeSource)
	const byAnOlderJudge = `,"outcome_source":"thread","replies":[{"body":"Done"}],"outcome":"unknown"`
	wantText(t, "thread", read(t, plain, ownLine("a", byAnOlderJudge))[0].Thread.OutcomeSource)
}

func TestAMisspelledLevelIsABadRow(t *testing.T) {
	t.Parallel()
	var file string
	for _, level := range []string{`"WARNING"`, `2`, `"UNKNOWN_SEVERITY"`, `"EROR"`} {
		file += `{"message": "m", "severity": ` + level + `, "location": {"path": "src/cart.go", "range": {"start": {"line": 2}}}}` + "\n"
	}
	options := plain
	options.Checkout = checkoutOf(t)
	r := read(t, options, file)
	wantText(t, "medium medium true 4:invalid", r[0].Thread.Severity, r[1].Thread.Severity, r[2].Thread.Severity == "", outline(r[3:]))
}
