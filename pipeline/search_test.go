package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/lexical"
)

func TestSearchAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.indexCode(shopCode)
	for _, tc := range []struct{ query, places, reason string }{
		{"where is IssueRefund defined", "billing/refund.go:12", "exact symbol; 2 callers"},
		{"max refund days", "billing/refund.go:4", "exact symbol; ~1 reference by name"},
		{"Socket.Close", "web/handler.go:7", "exact symbol"},
		{"\x1b[1;31mledger\x1b[0m close", "billing/ledger.go:7", "exact symbol"},
		{"RefundRequest", "api/refund.pb.go:3", "generated file"},
		{"hanging up on customers", "web/handler.go:1", "text"},
		{"unlock drawer", "ios/Till.swift:1", "text"},
		{"money.go", "billing/money.go:1", "path; is this file"},
		// The test holds the filled-in message, and the wrapped cause is a message of its own.
		{`order "A7" is too old to refund after 45 days`, "billing/refund.go:14", "holds this message"},
		{"settling the books: connection reset by peer", "billing/refund.go:17", "holds this message"},
		{"panic: boom\n\t/build/shop/web/routes.go:5 +0x1d", "web/routes.go:5", "named in the stack trace"},
		{"who calls IssueRefund", "web/handler.go:13 billing/refund_test.go:4 web/routes.go:6", "calls IssueRefund"},
		{"who calls Ledger.Close", "billing/refund.go:16", "calls Close"},
		{"who calls issue refund", "web/handler.go:13", "calls IssueRefund"},
		{"who calls Println", "web/routes.go:6", "calls Println"},
		{"what breaks if roundCents changes", "billing/refund.go:19 web/handler.go:13", "calls roundCents"},
	} {
		answer := r.searchCode(tc.query)
		wantSame(t, tc.query, placesOf(answer, strings.Count(tc.places, ":")), tc.places)
		if len(answer.Results) > 0 && !strings.Contains(answer.Results[0].Reason, tc.reason) {
			t.Errorf("%s: the reason is %q, want %q in it", tc.query, answer.Results[0].Reason, tc.reason)
		}
		if slices.ContainsFunc(answer.Results, func(r SearchResult) bool { return r.Reason == "" || r.Tokens < 1 }) {
			t.Errorf("%s: %+v", tc.query, answer.Results)
		}
	}
	reasons := func(query string) (all string) {
		for _, result := range r.searchCode(query).Results {
			all += result.Path + ": " + result.Reason + "\n"
		}
		return all
	}
	for query, wanted := range map[string][]string{
		"how does IssueRefund work":         {"billing/money.go: graph; called by IssueRefund"},
		"data flow through IssueRefund":     {"called by IssueRefund", "calls IssueRefund"},
		"what breaks if roundCents changes": {"calls IssueRefund, which reaches roundCents"},
	} {
		for _, part := range wanted {
			if got := reasons(query); !strings.Contains(got, part) {
				t.Errorf("%s: no %q in\n%s", query, part, got)
			}
		}
	}

	outline := r.searchCode("overview of billing refunds").Results[0]
	wantSame(t, "summaries first", outline.Outline && strings.HasPrefix(outline.Snippet.String(),
		"billing/: ledger.go, money.go, refund.go\ntype Refund struct\nfunc IssueRefund("), true)
	wantSame(t, "searching enqueues nothing", r.count(`SELECT count(*) FROM test_jobs`), 0)
}

func TestTextIsRankedByBM25(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.indexCode(map[string]string{
		"1.sh": "parcel", "2.sh": "parcel " + strings.Repeat("padding ", 60), "3.sh": "customs", "4.sh": "parcel customs",
		"5.sh": "what is the", "6.sh": "send_parcelLabel",
	})
	text := func(query string) string { return placesOf(r.searchWith(SearchRequest{Query: query, Mode: "text"}), 9) }
	// More words, then the rarer word, then the shorter text. None has "absent".
	const ranked = "4.sh:1 3.sh:1 1.sh:1 6.sh:1 2.sh:1"
	wantSame(t, "ranking", text("the parcels in customs absent"), ranked)
	wantSame(t, "punctuation", text(`!parcel & (customs:* | '"; --`), ranked)
	wantSame(t, "parts", text("printLabel"), "6.sh:1")
	wantSame(t, "only filler", text("what is the"), "5.sh:1")
	wantSame(t, "no usable word", text("? x"), "")
}

func TestSearchModes(t *testing.T) {
	t.Parallel()
	paid := newPaidModel(t, "embedder", 256)
	r := newRig(t, paid.configured)
	r.indexCode(shopCode)
	retrievers := func(r *rig, mode string) string {
		var all []string
		for _, result := range r.searchWith(SearchRequest{Query: "Ledger keeps the books", Mode: mode}).Results {
			all = append(all, result.Retrievers...)
		}
		slices.Sort(all)
		return strings.Join(slices.Compact(all), " ")
	}
	sent := len(paid.embedded())
	wantSame(t, "hybrid", retrievers(r, ""), "path symbol text vector")
	for _, mode := range []string{"text", "symbol", "vector"} {
		wantSame(t, mode, retrievers(r, mode), mode)
	}
	r.searchCode(" \n")
	wantSame(t, "queries embedded: hybrid's and vector's", len(paid.embedded())-sent, 2)
	wantSame(t, "nearest first", placesOf(r.searchWith(SearchRequest{Query: shopCode["billing/money.go"], Mode: "vector"}), 1), "billing/money.go:1")
	wantSame(t, "a lone retriever's weight", r.searchWith(SearchRequest{Query: "where is drawer", Mode: "text"}).Results[0].Score, 1)

	off := r.restarted(paid.configured, func(cfg *config.Config) { cfg.Embedding.Enabled = false })
	wantSame(t, "embedding off", retrievers(off, "hybrid")+"|"+retrievers(off, "vector"), "path symbol text|")

	symbols := func(query string) string {
		return placesOf(r.searchWith(SearchRequest{Query: query, Mode: "symbol"}), 9)
	}
	wantSame(t, "one kind filters", symbols("refund types"), "billing/refund.go:7 api/refund.pb.go:3")
	wantSame(t, "every term is searched", symbols("socket round"), "web/handler.go:4 billing/money.go:3")
	wantSame(t, "no terms", symbols("of an id"), "")
	hit := r.searchWith(SearchRequest{Query: "IssueRefund", Mode: "symbol", Limit: 1})
	d := hit.Results[0].Symbol
	wantSame(t, "hit", fmt.Sprint(len(hit.Results), " ", d.Kind, " ", d.Callers, d.References, d.Callees, " ", d.Signature),
		"1 function 2 3 3 func IssueRefund(ledger *Ledger, order string, days int) (*Refund, error)")
}

func TestSearchPagesAndBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	files := map[string]string{}
	for i := range 7 {
		files[fmt.Sprintf("f%d.go", i)] = fmt.Sprintf("package f\nfunc f%d() {\n%s\n\tship(parcel)\n}\n", i, fillerLines("total", 12))
	}
	r.indexCode(files)
	all := r.searchCode("parcel")
	wantSame(t, "one page has no paging details", all.Page == nil && len(all.Results) == 7, true)
	wantSame(t, "the intent's budget", fmt.Sprint(all.Budget, r.searchWith(SearchRequest{Query: "how does parcel work", Budget: -1}).Budget), "1500 2200")
	wantSame(t, "a folded result is a read", len(all.Results[0].Folded) == 1 && len(all.Reads) == 7, true)

	whole := r.searchWith(SearchRequest{Query: "parcel", NoFold: true})
	wantSame(t, "unfolded", whole.Results[0].Snippet.String(), strings.TrimSpace(strings.TrimPrefix(files["f0.go"], "package f\n")))
	forOne := lexical.Tokens(whole.Results[0].Snippet.String()) + 5
	var paged, pages []string
	for offset := 0; offset < 10; offset += 3 {
		page := r.searchWith(SearchRequest{Query: "parcel", Offset: offset, Limit: 3, NoFold: true, Budget: forOne})
		details, _ := json.Marshal(page.Page)
		paged, pages = append(paged, placesOf(page, 9)), append(pages, string(details))
		for i, result := range page.Results {
			wantSame(t, "only the first of a page has a snippet", result.Snippet.IsZero(), i > 0)
			if i > 0 {
				wantSame(t, "the rest are reads", page.Reads[i-1].Path, result.Path)
			}
		}
		wantSame(t, "reads", len(page.Reads), max(0, len(page.Results)-1))
	}
	wantSame(t, "pages", strings.TrimSpace(strings.Join(paged, " ")), placesOf(all, 9))
	wantSame(t, "details", strings.Join(pages, ""), `{"offset":0,"limit":3,"more":true,"next_offset":3}{"offset":3,"limit":3,"more":true,"next_offset":6}`+
		`{"offset":6,"limit":3,"more":false,"next_offset":null}{"offset":9,"limit":3,"more":false,"next_offset":null}`)
	wantSame(t, "a page that ends with the results", r.searchWith(SearchRequest{Query: "parcel", Limit: 7}).Page == nil, true)
}

func TestSearchSuggestsRipgrepOnlyWhenUnsure(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	missing, _ := json.Marshal(r.searchCode("?"))
	wantSame(t, "with no index", string(missing), `{"query":"?","intent":"keyword","mode":"hybrid","index":{"exists":false,"staleness":"unknown",`+
		`"changed_files":0,"built_at":null,"commit":"","files":0},"confidence":"low","budget":1500,"results":[],"recommended_reads":[],"suggestions":[],"notes":[]}`)
	r.indexCode(shopCode)
	outcome := func(request SearchRequest) string {
		answer := r.searchWith(request)
		return fmt.Sprint(answer.Confidence, " ", len(answer.Suggestions))
	}
	wantSame(t, "nothing found", outcome(SearchRequest{Query: "quantum gravity"}), "low 2")
	wantSame(t, "turned off", outcome(SearchRequest{Query: "quantum gravity", NoSuggestions: true}), "low 0")
	wantSame(t, "sure", outcome(SearchRequest{Query: "IssueRefund"}), "high 0")
}

func TestBadSearchesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, request := range []SearchRequest{{Mode: "fuzzy"}, {Offset: -1}, {Limit: -1}, {Limit: 1001}} {
		request.Repo = "acme/shop"
		_, err := r.p.Search(t.Context(), request)
		wantCode(t, err, fault.Usage)
	}
	_, err := r.p.Search(t.Context(), SearchRequest{Repo: "acme/shop", Query: strings.Repeat("x", MaxQueryBytes+1)})
	wantCode(t, err, fault.InputTooLarge)
	_, err = r.p.Symbol(t.Context(), SymbolRequest{Repo: "acme/shop", Name: "a", Kind: "widget"})
	wantCode(t, err, fault.Usage)
	_, err = r.p.Refs(t.Context(), RefsRequest{Repo: "acme/shop", Name: " "})
	wantCode(t, err, fault.Usage)
}
