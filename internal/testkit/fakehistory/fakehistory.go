// Package fakehistory makes up the review history of a team that keeps making
// the same few points, each time on other code.
package fakehistory

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// In the code, THING and FIELD stand for names.
var points = []struct{ code, rationale string }{
	{"query := fmt.Sprintf(\"SELECT * FROM THING WHERE FIELD = '%s'\", FIELD)\nTHINGRows, err := db.QueryContext(ctx, query)",
		"Formatting input into a statement invites injection; bind it as a parameter."},
	{"THINGReply, _ := http.Get(THINGEndpoint + FIELD)\ndecodeFIELD(THINGReply.Body, &THING)",
		"A stalled upstream hangs this forever, as the default client lacks a timeout."},
	{"for _, THING := range pendingTHING {\n\tgo func() { FIELDTotals[THING.FIELD]++ }()\n}",
		"Concurrent writes to a shared map race; guard them with a mutex."},
	{"THINGFile, err := os.Create(filepath.Join(exportDir, THING.FIELD))\nTHINGFile.WriteString(renderFIELD(THING))",
		"The handle is never closed, which leaks descriptors under load."},
}

var (
	things = strings.Fields("invoice refund coupon basket parcel customer supplier voucher warehouse shipment receipt")
	fields = strings.Fields("Postcode Currency Barcode Surname Discount Quantity Carrier")
)

// Comments returns n comments, oldest first, two to a pull request. The first
// 308 are all on different code.
func Comments(n int) []finding.Occurrence {
	comments := make([]finding.Occurrence, n)
	for i := range comments {
		point, thing := points[i%len(points)], things[i%len(things)]
		file, pr := "shop/"+thing+".go", i/2+1
		code := scrub.Clean(strings.NewReplacer("THING", thing, "FIELD", fields[i%len(fields)]).Replace(point.code))
		comments[i] = finding.Occurrence{
			SourceID: fmt.Sprint(i + 1), PR: pr, Author: "maintainer", Outcome: finding.Unknown,
			URL:       fmt.Sprintf("https://forge.example/pull/%d#r%d", pr, i+1),
			CreatedAt: time.Date(2024, 1, 1+i, 12, 0, 0, 0, time.UTC),
			Finding: finding.Finding{
				File: file, Category: finding.DefaultCategory, QuotedCode: code, Context: code, Rationale: scrub.Clean(point.rationale),
				Fingerprint: finding.Fingerprint(file, finding.DefaultCategory, code),
			},
		}
	}
	return comments
}

// File returns Comments(n) as a history file of the repo.
func File(repo string, n int) string {
	var b strings.Builder
	for _, c := range Comments(n) {
		// Nothing here can fail to encode, nor a Builder to take it.
		_ = json.NewEncoder(&b).Encode(map[string]any{
			"repo": repo, "id": c.SourceID, "pr": c.PR, "file": c.File, "quoted_code": c.QuotedCode, "rationale": c.Rationale,
			"author": c.Author, "url": c.URL, "created_at": c.CreatedAt,
		})
	}
	return b.String()
}
