package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"precedent/pipeline/internal/symbols"
)

func (r *rig) sitesOf(request RefsRequest) string {
	r.t.Helper()
	request.Repo = "acme/shop"
	answer, err := r.p.Refs(r.t.Context(), request)
	check(r.t, err)
	var sites []string
	for _, s := range answer.Sites {
		sites = append(sites, fmt.Sprintf("%s:%d %s %s", s.Path, s.Line, s.Kind, s.Confidence))
	}
	return fmt.Sprintf("%s; more: %v; %v; %s", strings.Join(sites, ", "), answer.More, answer.Coverage, answer.Index.Staleness)
}

func TestSymbolLookup(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.indexCode(shopCode)
	for request, expected := range map[SymbolRequest]string{
		{Name: "refund"}:                   "Refund IssueRefund RefundRequest MaxRefundDays",
		{Name: "refund", Limit: 2}:         "Refund IssueRefund …",
		{Name: "refund", Kind: "Function"}: "IssueRefund",
		{Name: "refund", Exact: true}:      "",
		{Name: "Refund", Exact: true}:      "Refund",
		{Name: "MAX_REFUND_DAYS"}:          "MaxRefundDays",
		{Name: "Close"}:                    "Ledger.Close Socket.Close",
		{Name: "(*Socket).Close"}:          "Socket.Close",
		{Name: "billing.IssueRefund"}:      "IssueRefund",
		{Name: "..."}:                      "",
	} {
		request.Repo = "acme/shop"
		answer, err := r.p.Symbol(t.Context(), request)
		check(t, err)
		var names []string
		for _, d := range answer.Symbols {
			names = append(names, d.QualifiedName)
		}
		if answer.More {
			names = append(names, "…")
		}
		wantSame(t, fmt.Sprint(request), strings.Join(names, " "), expected)
	}
	answer, err := r.p.Symbol(t.Context(), SymbolRequest{Repo: "acme/shop", Name: "Ledger.Close"})
	check(t, err)
	wantSame(t, "fields", fmt.Sprint(answer.Symbols, " ", answer.Index.Staleness),
		"[{Close Ledger.Close method billing/ledger.go {7 7} func (l *Ledger) Close() error 1 3 0 false}] fresh")
}

func TestRefs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.indexCode(shopCode)
	const whole = "; more: false; {full [go] []}; fresh"
	for request, expected := range map[RefsRequest]string{
		{Name: "IssueRefund"}: "billing/refund_test.go:4 call extracted, web/handler.go:13 call extracted" + whole,
		{Name: "IssueRefund", All: true}: "billing/refund.go:12 definition extracted, billing/refund_test.go:4 call extracted, " +
			"web/handler.go:13 call extracted, web/routes.go:6 use extracted" + whole,
		{Name: "IssueRefund", Limit: 1}: "billing/refund_test.go:4 call extracted; more: true; {full [go] []}; fresh",
		{Name: "Close"}:                 "billing/refund.go:16 call extracted, web/handler.go:12 call extracted, web/routes.go:5 call inferred" + whole,
		{Name: "Ledger.Close"}:          "billing/refund.go:16 call extracted" + whole,
		{Name: "Ledger"}:                "billing/ledger.go:7 use extracted, billing/refund.go:12 use extracted, web/handler.go:11 use extracted" + whole,
		{Name: "MaxRefundDays"}:         "billing/refund.go:13 use extracted" + whole,
		{Name: "errors.New"}:            "web/handler.go:7 call extracted" + whole,
		{Name: "openTill"}:              "; more: false; {partial [swift] [swift]}; fresh",
	} {
		wantSame(t, fmt.Sprint(request), r.sitesOf(request), expected)
	}
}

func TestRefsInOtherLanguages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	result := r.indexFolder(r.writeTree(t.TempDir(), map[string]string{
		"mail/queue.py": "class Queue:\n    def flush(self):\n        pass\n    def stop(self):\n        self.flush()\n",
		"logs/sink.py":  "class Sink:\n    def flush(self):\n        pass\n",
		"main.py":       "def run(queue, other):\n    queue.flush()\n    other.flush()\n",
		"web/app.js":    "stream.flush();\n",
	}))
	wantSame(t, "the index says what the build lacks", result.Languages[1].NeedsCgo, !symbols.TreeSitter)
	expected := "mail/queue.py:5 call extracted, main.py:2 call extracted, main.py:3 call ambiguous; more: false; {full [python] []}; fresh"
	if !symbols.TreeSitter {
		expected = "; more: false; {partial [javascript python] [javascript python]}; fresh"
	}
	wantSame(t, "sites", r.sitesOf(RefsRequest{Name: "Queue.flush"}), expected)
}
