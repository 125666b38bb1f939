package history

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/jsonscan"
	"precedent/store"
)

var (
	plain       = Options{Withholds: config.Privacy{}.Withholds}
	sameRecords = cmp.Options{cmpopts.IgnoreUnexported(store.Thread{}), cmpopts.IgnoreFields(Record{}, "Line"), cmpopts.EquateEmpty()}
)

func tryRead(options Options, r io.Reader) (records []Record, err error) {
	order, err := Read(r, options, func(r Record) error {
		records = append(records, r)
		return nil
	})
	for i := range records {
		records[i].Settle(order)
	}
	return records, err
}

func read(t *testing.T, options Options, file string) []Record {
	t.Helper()
	records, err := tryRead(options, strings.NewReader(file))
	if err != nil {
		t.Fatalf("%v, in:\n%.600s", err, file)
	}
	return records
}

// outline gives each record as its line, and its id or why it was skipped.
func outline(records []Record) string {
	var parts []string
	for _, r := range records {
		what := r.ThreadID
		if r.Skip != "" {
			what = string(r.Skip)
		}
		parts = append(parts, fmt.Sprint(r.Line, ":", what))
	}
	return strings.Join(parts, " ")
}

const (
	ownLines = `{"repo":"Acme/Shop","id":"1","file":"cart.go","quoted_code":"\tif n > 0 {\n\t\tpay(\"é\", n)","rationale":"Café’s total, twice; why?","pr":1234,"severity":"high","outcome":"dismissed","created_at":"2024-03-02T00:00:00Z"}
{"repo":"acme/shop","id":2,"file":"tax.go","quoted_code":"rate := 0.2","rationale":"Name it.","pr":null,"created_at":"2024-03-25T00:00:00Z"}
`
	ownTable = "repo,id,file,quoted_code,rationale,pr,severity,outcome,created_at\n" +
		"Acme/Shop,1,cart.go,\"\tif n > 0 {\n\t\tpay(\"\"é\"\", n)\",\"Café’s total, twice; why?\",1234,high,dismissed,2024-03-02\n" +
		"acme/shop,2,tax.go,rate := 0.2,Name it.,,,,2024-03-25\n"
)

func separated(separator string) string {
	return strings.NewReplacer(", ", ", ", ",", separator).Replace(ownTable)
}

func TestOwnFormat(t *testing.T) {
	t.Parallel()
	code := scrub.Const("\tif n > 0 {\n\t\tpay(\"é\", n)")
	want := Record{Repo: "acme/shop", ThreadID: "1", Thread: &store.Thread{OutcomeSource: store.Stated, Occurrence: finding.Occurrence{
		SourceID: "1", PR: 1234, Outcome: finding.Dismissed, CreatedAt: time.Date(2024, 3, 2, 0, 0, 0, 0, time.UTC),
		Finding: finding.Finding{
			File: "cart.go", Severity: finding.High, Category: "general", QuotedCode: code,
			Rationale: scrub.Const("Café’s total, twice; why?"), Fingerprint: finding.Fingerprint("cart.go", "general", code),
		},
	}}}
	got := read(t, plain, ownLines)
	if diff := cmp.Diff(want, got[0], sameRecords); diff != "" || outline(got) != "1:1 2:2" {
		t.Errorf("%s (-want +got):\n%s", outline(got), diff)
	}
}

func TestEveryLayoutGivesTheSameRecords(t *testing.T) {
	t.Parallel()
	want := read(t, plain, ownLines)
	first, second, _ := strings.Cut(strings.TrimSpace(ownLines), "\n")
	header, rows, _ := strings.Cut(ownTable, "\n")
	for name, file := range map[string]string{
		"array":            "[" + first + ",\n" + second + "]",
		"arrays in a row":  "[" + first + "][][" + second + "]",
		"array of arrays":  "[[" + first + "],[" + second + "]]",
		"pretty":           strings.NewReplacer(`{"`, "{\n  \"", `,"`, ",\n  \"").Replace(ownLines),
		"blank lines":      "\n\n" + first + "\n \n" + second,
		"joined with mark": first + "\n\uFEFF" + second,
		"commas":           ownTable,
		"semicolons":       "sep=;\n" + separated(";"),
		"tabs":             separated("\t"),
		"pipes":            separated("|"),
		"headings":         " Repository , ID,File Path,Quoted Code,COMMENT,Pull request,Severity,Outcome,Created-At,\n" + rows,
		"title":            "[draft] Review notes, \"Q1\n,,,\nid,\n\n" + ownTable,
		"empty rows":       header + "\n\n,,,,,,,,\n" + rows + " , ,\n",
		"header again":     ownTable + header + "\n",
		"spreadsheet":      strings.NewReplacer("1234", `"1,234"`, "high", "High ", "cart.go", `.\cart.go`, "it.,,", "it.,N/A,").Replace(ownTable),
		"decimals":         strings.NewReplacer("1234", "1234.0", ",1,", ",1.0,").Replace(ownTable),
		"spaced":           strings.NewReplacer(",quoted", ", quoted", ",rate", ", rate", ",\"\t", ", \"\t").Replace(ownTable),
		"day first":        strings.NewReplacer("2024-03-02", "02/03/2024", "2024-03-25", "25/03/2024").Replace(ownTable),
		"month first":      strings.NewReplacer("2024-03-02", "3/2/24", "2024-03-25", "3/25/24").Replace(ownTable),
	} {
		if diff := cmp.Diff(want, read(t, plain, file), sameRecords); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEveryFormatSurvivesEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	encoded := func(e encoding.Encoding) func(string) string {
		return func(s string) string {
			out, err := e.NewEncoder().String(s)
			if err != nil {
				t.Fatal(err)
			}
			return out
		}
	}
	ways := map[string]func(string) string{
		"mark":         func(s string) string { return "\uFEFF" + s },
		"CRLF":         func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"no last line": strings.TrimSpace,
		"UTF-16":       encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"bare UTF-16":  encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Windows-1252": encoded(charmap.Windows1252),
		"gzip":         packed,
	}
	options := plain
	options.Checkout = checkoutOf(t)
	for _, file := range []string{ownLines, ownTable, separated("\t"), githubLines, sarifLog, rdjsonResult, rdjsonLines} {
		want := read(t, options, file)
		for name, save := range ways {
			got := read(t, options, save(file))
			if diff := cmp.Diff(want, got, sameRecords); diff != "" || outline(got) != outline(want) || want[0].Thread == nil {
				t.Errorf("%.20q saved with %s: %s (-want +got):\n%s", file, name, outline(got), diff)
			}
		}
	}
}

func packed(s string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return buf.String()
}

func ownLine(id, more string) string {
	return `{"id":"` + id + `","file":"a.go","quoted_code":"a()","rationale":"why"` + more + "}\n"
}

func TestBadRowsAreReportedAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	const header = "id,file,quoted_code,rationale\n"
	a, b := ownLine("a", ""), ownLine("b", "")
	for _, c := range []struct{ file, want, cause string }{
		{a + `{"id":"x","file":"cut sho` + "\n" + b, "1:a 2:invalid 3:b", "cut short"},
		{a + `{"id":"x","replies":[{},` + "\n" + b, "1:a 2:invalid 3:b", "cut short"},
		{a + `{"id":"x" "file":1}` + "\n" + b, "1:a 2:invalid 3:b", "not valid"},
		{"[\n  {\n    \"id\": x,\n    \"file\": \"a.go\"\n  },\n  " + b + "]", "2:invalid 6:b", "not valid"},
		{"[" + strings.TrimSpace(a) + `, {"pr": NaN}, ` + strings.TrimSpace(b) + "]\n", "1:a 1:invalid 1:b", "not valid"},
		{"warning: slow\n" + a + b, "1:invalid 2:a 3:b", "not a JSON object"},
		{"[" + strings.TrimSpace(a) + ",7,null," + b + "]", "1:a 1:invalid 1:invalid 1:b", "not a JSON object"},
		{"[" + a + ",", "1:a 2:invalid", "ends inside a list"},
		{a + `{"message":"API rate limit exceeded","documentation_url":""}`, "1:a 2:invalid", "error from GitHub"},
		{ownLine("", "") + b, "1:invalid 2:b", "id is missing"},
		{ownLine("x", `,"pr":-3`) + b, "1:invalid 2:b", `pr is "-3"`},
		{ownLine("x", `,"line":99999999999`) + b, "1:invalid 2:b", "line is"},
		{ownLine("x", `,"outcome":"maybe"`) + b, "1:invalid 2:b", "not accepted, dismissed or unknown"},
		{ownLine("x", `,"created_at":"2024-02-30"`) + b, "1:invalid 2:b", "not a date"},
		{ownLine("x", `,"repo":"shop"`) + b, "1:invalid 2:b", "not owner/name"},
		{ownLine("x", `,"author":{"login":"x"}`) + b, "1:invalid 2:b", "author holds the wrong kind"},
		{ownLine("x", `,"quoted_code":" "`) + b, "1:no_code 2:b", "quoted_code is missing"},
		{ownLine("x", `,"file":"deploy/.env"`) + b, "1:never_send 2:b", ""},
		{ownLine(strings.Repeat("x", maxIDBytes+1), "") + b, "1:too_large 2:b", "id is longer"},
		{ownLine("x", `,"y":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)) + b, "1:too_large 2:b", "nested"},
		{ownLine("x", `,"y":"`+strings.Repeat("y", jsonscan.MaxValueBytes)+`"`) + b, "1:too_large 2:b", "larger than 16 MiB"},
		{header + "a,a.go,\"a(\n)\",why\nx,a.go,f(1,2),why\nb,a.go,b(),why", "2:a 4:invalid 5:b", "5 cells"},
		{header + "x,a.go,\"open,why\nb,a.go,\"b()\",why\n", "2:invalid 3:b", "not closed"},
		{header + "x,a.go,\"open,why\nb,a.go,b(),why\n", "2:invalid 3:b", "not closed"},
		{header + "1.95E+09,a.go,a(),why\nb,a.go,\"name\": \"x\",why\n", "2:invalid 3:b", "rounded by a spreadsheet"},
	} {
		records := read(t, plain, c.file)
		if got := outline(records); got != c.want || !strings.Contains(fmt.Sprint(records), c.cause) {
			t.Errorf("%.120q: got %s, want %s and %q\n%.300v", c.file, got, c.want, c.cause, records)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	const header = "id,file,quoted_code,rationale,created_at\n"
	for _, c := range []struct {
		file  string
		code  fault.Code
		cause string
	}{
		{" \n", fault.InputInvalid, "empty"},
		{"Dear maintainer,\nhello.\n", fault.InputInvalid, "no format"},
		{"PK\x03\x04 rest", fault.InputInvalid, "workbook"},
		{`{"name":"shop"}`, fault.InputInvalid, "line 1: id is missing"},
		{packed(ownLines)[:60], fault.InputInvalid, "gzip"},
		{"id,file,rationale\n1,a.go,why\n", fault.InputInvalid, "no column quoted_code"},
		{"id,file,code,comment,body\n", fault.InputInvalid, "columns 4 and 5 could both be rationale"},
		{header + "1,a.go,a(),why,2024-01-01\n2,a.go,a(),why,01/02/2024\n", fault.InputInvalid, "line 3: created_at is 01/02/2024"},
		{header + "1,a,a,a,13/01/2024\n2,a,a,a,01/13/2024\n3,a,a,a,01/02/2024\n", fault.InputInvalid, "line 4"},
		{strings.Repeat("[", 5000), fault.InputTooLarge, "nested"},
		{header + strings.Repeat(",", 2*maxCells), fault.InputTooLarge, "line 2"},
		{header + "1,a.go,\"" + strings.Repeat("x", maxRowBytes), fault.InputTooLarge, "line 2"},
	} {
		if _, err := tryRead(plain, strings.NewReader(c.file)); !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.80q: got %v, want %s and %q", c.file, err, c.code, c.cause)
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(len(p)/len(e), 1))), nil
}

func TestEndlessNonsenseIsGivenUp(t *testing.T) {
	t.Parallel()
	if _, err := tryRead(plain, endless("{}\n")); !fault.Is(err, fault.InputInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestTableRowsDoNotDependOnWhereABufferEnds(t *testing.T) {
	t.Parallel()
	const table = "a,\"b \"\"\r\n\" ,\r\n\"open\r\n\"c\" d,e\r"
	all := func(filler int) (rows []string) {
		reader := newRowReader(strings.NewReader(strings.Repeat("x", filler)+"\n"+table), ',')
		for row, err := reader.next(); err == nil; row, err = reader.next() {
			rows = append(rows, fmt.Sprintf("%d %t %.9q", row.line, row.unclosed, row.cells))
		}
		return rows[1:]
	}
	want := []string{`2 false ["a" "b \"\n" ""]`, `4 true [""]`, `5 false ["\"c\" d" "e"]`}
	for filler := 64<<10 - len(table) - 2; filler <= 64<<10; filler++ {
		if diff := cmp.Diff(want, all(filler)); diff != "" {
			t.Fatalf("after %d bytes (-want +got):\n%s", filler, diff)
		}
	}
}

func TestDateSpellings(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string][]string{
		"2024-03-02T00:00:00Z": {
			"2024-3-2", "2024/03/02", "20240302", "02.03.2024", "2.3.24", "2 Mar 2024", "02-Mar-24", "March 2nd, 2024",
			"Saturday, 2 March 2024", "45353", "3/2/2024 12:00:00 AM",
		},
		"2024-03-02T15:04:00Z": {
			"2024-03-02T16:04:00+01:00", "2024-03-02 15:04", "2024-03-02 15:04:00 UTC", "2024-03-02 10:04:00-05", "2024-03-02T20:34:00.000+0530",
			"Sat, 02 Mar 2024 15:04:00 GMT", "Sat Mar 2 15:04:00 UTC 2024", "Mar 2, 2024 at 3:04 PM", "1709391840", "1709391840000", "45353,627777778",
		},
		"": {"yesterday", "2024", "2024-13-01", "2024-03-02 25:00", "2024-03-02 15:04 EST", "0001-01-01", "NaN", "1e400"},
	} {
		for _, spelling := range spellings {
			got, _, ok := (&dates{stated: MonthFirst}).read(1, strings.ToLower(spelling))
			if ok != (want != "") || ok && got.Format(time.RFC3339) != want {
				t.Errorf("%s: got %s, %t; want %q", spelling, got, ok, want)
			}
		}
	}
}

func TestStatedDateOrder(t *testing.T) {
	t.Parallel()
	for order, want := range map[DateOrder]time.Month{DayFirst: time.February, MonthFirst: time.January} {
		options := plain
		options.Dates = order
		if got := read(t, options, ownLine("a", `,"created_at":"01/02/2024"`))[0].Thread.CreatedAt; got.Month() != want {
			t.Errorf("%s: got %s", order, got)
		}
	}
}

func TestNoFieldCarriesACredential(t *testing.T) {
	t.Parallel()
	token := "ghp_" + "R8x2LmQ9vT4kWz7NpB3cYd6HsJ1fGa5UeK0o"
	files := []string{
		ownLine("a", `,"replies":[{"id":"TOKEN","body":"TOKEN","author":"TOKEN"}]`),
		ruleLine("a", `{"id":"r1","text":"TOKEN","position":1,"sentence":"TOKEN","example":"TOKEN"},{"id":"TOKEN","topic":"TOKEN"}`),
		strings.NewReplacer("Café", "TOKEN ", "pay(", "TOKEN(", "Done", "TOKEN", "cart", "TOKEN").Replace(githubLines),
		strings.NewReplacer("Café", "TOKEN ", "pay(", "TOKEN(", "lint", "TOKEN", "gone", "TOKEN", "src", "TOKEN").Replace(sarifLog),
		strings.NewReplacer("Café", "TOKEN ", "lint", "TOKEN").Replace(rdjsonResult),
	}
	for _, column := range columns {
		files = append(files, ownLine("a", "")+ownLine("b", `,"outcome_source":"thread","fate":"changed","`+column+`":"TOKEN"`))
	}
	options := plain
	options.Checkout = checkoutOf(t)
	for _, file := range files {
		got := toJSON(read(t, options, strings.ReplaceAll(file, "TOKEN", token)))
		if strings.Contains(strings.ToLower(got), strings.ToLower(token[4:20])) {
			t.Errorf("the token is in %s", got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		ownLines, ownTable, separated(";"), githubLines, sarifLog, rdjsonResult, rdjsonLines, packed(ownLines),
		ownLine("a", `,"created_at":"Sat, 2 Mar 24 3:04 pm +01","replies":[{"body":"Done\u0000"}],"outcome_source":"thread"`),
		ruleLine("a", `{"id":"r1","status":"approved","worded_by":"model","text":"Do.","sources":2,"position":1,"sentence":"Do so."}`),
	} {
		f.Add(seed)
	}
	options := plain
	options.Checkout = checkoutOf(f)
	f.Fuzz(func(t *testing.T, file string) {
		records, err := tryRead(options, strings.NewReader(file))
		if err != nil && !fault.Is(err, fault.InputInvalid) && !fault.Is(err, fault.InputTooLarge) {
			t.Errorf("untyped error: %v", err)
		}
		for _, r := range records {
			// Postgres would refuse these, and with them the whole batch.
			stored := strings.ReplaceAll(toJSON(r), `\\`, "")
			if r.Line < 1 || strings.Contains(stored, `\u0000`) || !utf8.ValidString(r.ThreadID) || len(r.ThreadID) > 3*maxIDBytes ||
				r.Thread == nil && r.Reply == nil && r.Rule == nil && r.Skip == "" {
				t.Errorf("got %s", stored)
			}
		}
	})
}
