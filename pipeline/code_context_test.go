package pipeline

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/symbols"
)

// The numbers are of a file that has since gained lines above.
const refundChange = `--- a/billing/refund.go
+++ b/billing/refund.go
@@ -40,3 +40,3 @@
 	}
-	return &Refund{Cents: roundCents(12.5)}, nil
+	return &Refund{Cents: roundCents(-1)}, nil
 }
`

func (r *rig) contextOf(patch string, maxTokens int) (headers string, tokens int) {
	r.t.Helper()
	files, err := diff.Parse(strings.NewReader(patch))
	check(r.t, err)
	for _, e := range r.p.index.Related(r.t.Context(), r.indexedRepo(), r.p.sendable(files), maxTokens) {
		headers, tokens = headers+fmt.Sprintf("%s:%d %s\n", e.Path, e.Line, e.Why), tokens+lexical.Tokens(e.Code.String())
	}
	return headers, tokens
}

func TestCodeContext(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	unindexed, _ := r.contextOf(refundChange, 2000)
	wantSame(t, "with no index", unindexed, "")

	r.indexCode(shopCode)
	all, _ := r.contextOf(refundChange, 2000)
	wantSame(t, "excerpts", all, `web/handler.go:10 handleReturn calls IssueRefund
billing/money.go:3 defines roundCents, which the change uses
billing/refund.go:6 defines Refund, which the change uses
billing/refund_test.go:1 TestOldOrder calls IssueRefund
web/routes.go:3 routes uses IssueRefund
billing/refund.go:11 the changed function IssueRefund, as indexed
`)
	few, tokens := r.contextOf(refundChange, 130)
	wantSame(t, "a small budget keeps the first", strings.HasPrefix(few, "web/handler.go:10") && len(few) < len(all) && tokens <= 130, true)

	added, _ := r.contextOf(newFileDiff("web/batch.go", "package web", "func batch() { billing.IssueRefund(nil, id, 1) }"), 2000)
	wantSame(t, "a new file", added, "billing/refund.go:11 defines IssueRefund, which the change uses\n")

	// The index was built before these files were withheld.
	stricter := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"web/"} })
	withheld, _ := stricter.contextOf(refundChange+newFileDiff("web/batch.go", "var _ = billing.MaxRefundDays"), 2000)
	wantSame(t, "never-send files", strings.Contains(withheld, "web/") || strings.Contains(withheld, "MaxRefundDays") || withheld == "", false)
	wantSame(t, "jobs", r.count(`SELECT count(*) FROM test_jobs`), 0)
}

func TestCodeTools(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	dir := r.writeTree(t.TempDir(), shopCode)
	r.indexFolder(r.writeTree(dir, map[string]string{"long.txt": strings.Repeat("line\n", 1000), ".env": "MODE=live"}))
	r.writeTree(dir, map[string]string{"later.go": "package later"})
	stricter := r.restarted(func(cfg *config.Config) { cfg.Privacy.NeverSend = []string{"handler.go"} })
	call := func(r *rig, name, arguments string) string {
		tools := r.p.index.Tools(r.indexedRepo())
		tool := tools[slices.IndexFunc(tools, func(tool model.Tool) bool { return tool.Name == name })]
		return tool.Call(t.Context(), json.RawMessage(arguments)).String()
	}
	const noFile = "The index has no such file."
	for _, tc := range []struct{ tool, arguments, start string }{
		{"search_code", `{"query": "roundCents"}`, "billing/money.go:3-5 (symbol+text; exact symbol; 1 caller)\nfunc roundCents("},
		{"find_symbol", `{"name": "Ledger.Close"}`, "billing/ledger.go:7-7 method Ledger.Close: func (l *Ledger) Close() error"},
		{"find_references", `{"name": "MaxRefundDays"}`, "billing/refund.go:4 definition, extracted: const MaxRefundDays = 30\nbilling/refund.go:13 use"},
		{"find_references", `{"name": "openTill"}`, "References in swift files are not known"},
		{"read_file", `{"path": "./billing/money.go", "line": 4, "end_line": 4}`, "4: \treturn int(amount * 100)\n(The file has 5 lines.)"},
		{"read_file", `{"path": "billing/money.go", "line": 9223372036854775807}`, "(The file has 5 lines.)"},
		{"read_file", `{"path": ".env"}`, noFile},
		{"read_file", `{"path": "later.go"}`, noFile},
		{"read_file", fmt.Sprintf(`{"path": %q}`, filepath.Join(dir, "README.md")), noFile},
		{"read_file", `{"path": 7}`, "The arguments do not fit"},
		{"find_symbol", `{}`, "Nothing found."},
		{"find_references", `{}`, "Nothing found."},
	} {
		if got := call(r, tc.tool, tc.arguments); !strings.HasPrefix(got, tc.start) {
			t.Errorf("%s %s:\n%s\nwant it to start:\n%s", tc.tool, tc.arguments, got, tc.start)
		}
	}
	wantSame(t, "lines of one read", strings.Count(call(r, "read_file", `{"path": "long.txt", "line": -5, "end_line": 900}`), ": line\n"), 150)

	for tool, arguments := range map[string]string{
		"search_code": `{"query": "Socket hangs up"}`, "find_symbol": `{"name": "Socket"}`,
		"find_references": `{"name": "IssueRefund"}`, "read_file": `{"path": "web/handler.go"}`,
	} {
		shows := func(r *rig) bool {
			got := call(r, tool, arguments)
			return strings.Contains(got, "handler.go") || strings.Contains(got, "Socket")
		}
		wantSame(t, tool+" before and after the file is withheld", fmt.Sprint(shows(r), shows(stricter)), "true false")
	}
}

func TestRelatedDefinitionsComeWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const point = "/* A point on the curve. */\ntypedef struct {\n    int x_coordinate;\n    int y_coordinate;\n} curve_point;"
	long := "func Long() {\n" + fillerLines("step", 400) + "\n}"
	r.indexCode(map[string]string{"point.h": point + "\n", "long.go": "package long\n\n" + long + "\n"})
	related := func(patch string, maxTokens int) (code string) {
		files, err := diff.Parse(strings.NewReader(patch))
		check(t, err)
		for _, e := range r.p.index.Related(t.Context(), r.indexedRepo(), files, maxTokens) {
			code += e.Code.String()
		}
		return code
	}
	const edit = "--- a/long.go\n+++ b/long.go\n@@ -303,2 +303,3 @@\n \tstep299 := measure(299)\n+\tstep299++\n \tstep300 := measure(300)\n"
	wantSame(t, "a long function", related(edit, 20000), long)
	for part, want := range map[string]bool{"func Long() {": true, "step290 ": true, "step310 ": true, "step100 ": false, "left out": true} {
		wantHolds(t, "with little room", related(edit, 1000), part, want)
	}
	if symbols.TreeSitter {
		wantSame(t, "a struct", related(newFileDiff("use.c", "curve_point origin;"), 2000), point)
	}
}
