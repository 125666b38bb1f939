package anchor

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
)

const change = `diff --git a/shop/old.go b/shop/cart.go
rename from shop/old.go
rename to shop/cart.go
--- a/shop/old.go
+++ b/shop/cart.go
@@ -10,5 +10,8 @@
 	save(cart)
-	check(legacy)
+	total := price(items, 2) // in cents
+	if total > limit {
+		save(cart)
+	}
 	log(args...)
 
 	return nil
@@ -40,1 +43,2 @@
 func next() {
+	password := "sesame"
`

func parsed(t testing.TB) []diff.File {
	t.Helper()
	files, err := diff.Parse(strings.NewReader(change))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func describe(p Placement, ok bool) string {
	if !ok {
		return "nowhere"
	}
	s := fmt.Sprintf("%d-%d", p.Line, p.EndLine)
	if p.Removed {
		s += " removed"
	}
	if !p.Whole {
		s += " part"
	}
	return s
}

var quotes = map[string]string{
	"save(cart)":                               "13-13",
	"if total>limit { save( cart ) }":          "12-14",
	"price(items, 2)":                          "11-11 part",
	"check(legacy)":                            "11-11 removed",
	"log(args...)":                             "15-15",
	"+\tif total > limit {\n+\t\tsave(cart)":   "12-13",
	"-\tcheck(legacy)":                         "11-11 removed",
	"-check(legacy)\n+total := price(items":    "11-11 part",
	"12: if total > limit {\n13:   save(cart)": "12-13",
	"12 | +if total > limit {":                 "12-12",
	"```go\nreturn nil\n```":                   "17-17",
	"`return nil`":                             "17-17",
	"if total > limit {\n// ... more\n}":       "12-14 part",
	"total := price(…)":                        "11-11 part",
	`password := "sesame"`:                     "44-44",
	"return nil\nfunc next() {":                "nowhere",
	"return nil\n...\nfunc next() {":           "nowhere",
	"invented()":                               "nowhere",
	"...":                                      "nowhere",
	" ":                                        "nowhere",
}

func TestPlace(t *testing.T) {
	t.Parallel()
	files := parsed(t)
	for quote, want := range quotes {
		if got := describe(Place(files, "shop/cart.go", scrub.Clean(quote), 0)); got != want {
			t.Errorf("%q: got %s, want %s", quote, got, want)
		}
	}
	p, _ := Place(files, "shop/cart.go", scrub.Const("total>limit"), 0)
	if p.Code.String() != "\tif total > limit {" || !strings.Contains(p.Context.String(), "return nil") || strings.Contains(p.Context.String(), "legacy") {
		t.Errorf("got code %q in %q, want the diff's own line among its new neighbours", p.Code, p.Context)
	}
}

func TestPlaceReadsThePathLoosely(t *testing.T) {
	t.Parallel()
	files, quote := parsed(t), scrub.Const("return nil")
	for _, name := range []string{"b/shop/cart.go", "a/shop/old.go", "./shop/cart.go", `shop\cart.go`, "cart.go", "/src/shop/cart.go"} {
		if p, _ := Place(files, name, quote, 0); p.File != "shop/cart.go" {
			t.Errorf("%q was placed in %q", name, p.File)
		}
	}
	odd := []diff.File{{Path: "new\u00a0cart.go", Hunks: files[0].Hunks}}
	if _, ok := Place(odd, `"new\u00a0cart.go"`, quote, 0); !ok {
		t.Error("a name was not known as a prompt spells it")
	}
	files = append(files, diff.File{Path: "admin/cart.go"})
	for _, name := range []string{"cart.go", "admin/cart.go", "other.go", ""} {
		if p, ok := Place(files, name, quote, 0); ok {
			t.Errorf("%q was placed in %q", name, p.File)
		}
	}
}

func TestLines(t *testing.T) {
	t.Parallel()
	for lines, want := range map[[2]int]string{
		{11, 0}: "11-11", {12, 14}: "12-14", {16, 44}: "16-17 part", {1, 10}: "10-10 part", {30, 31}: "nowhere", {0, 0}: "nowhere",
	} {
		if got := describe(Lines(parsed(t), "shop/cart.go", lines[0], lines[1])); got != want {
			t.Errorf("%v: got %s, want %s", lines, got, want)
		}
	}
}

func TestSuggestion(t *testing.T) {
	t.Parallel()
	const block = "if total > limit {\nsave(cart)\n}"
	for _, c := range []struct{ name, quote, patch, want string }{
		{"whole line", "return nil", "\treturn err\n", "\treturn err"},
		{"fenced and unindented", "return nil", "```go\nreturn err\n```", "\treturn err"},
		{"written as a diff", "return nil", "-\treturn nil\n+\treturn err", "\treturn err"},
		{"block at the margin", block, "if ok {\n\tsave(cart)\n}", "\tif ok {\n\t\tsave(cart)\n\t}"},
		{"first line trimmed", block, "if ok {\n\t\tsave(cart)\n\t}", "\tif ok {\n\t\tsave(cart)\n\t}"},
		{"opens what the code opens", "if total > limit {", "if total >= limit {", "\tif total >= limit {"},
		{"part for part", "price(items,2)", "price(items, 3)", "\ttotal := price(items, 3) // in cents"},
		{"line for part", "total > limit", "if total >= limit {", "\tif total >= limit {"},
		{"bracket in a string", "return nil", `return fail(":(") // it's over`, "\treturn fail(\":(\") // it's over"},
		{"half the line for part", "price(items, 2)", "total := price(items, 3)", ""},
		{"empty", "return nil", "```\n```", ""},
		{"unchanged", "return nil", "return nil ", ""},
		{"open bracket", "return nil", "return wrap(err", ""},
		{"open string", "return nil", `return "no`, ""},
		{"dangling operator", "return nil", "return a &&", ""},
		{"open fence", "return nil", "```go\nreturn err", ""},
		{"elided patch", block, "if ok {\n// ... as before\n}", ""},
		{"elided quote", "if total > limit {\n...\n}", "if ok {\n}", ""},
		{"placeholder", `password := "sesame"`, `const password = "sesame"`, ""},
		{"advice", "return nil", "Return the error instead", ""},
		{"numbered", "return nil", "17: return err", ""},
		{"only removes", "return nil", "-\treturn nil", ""},
		{"escaped for HTML", "if total > limit {", "if total &gt;= limit {", ""},
		{"escaped for JSON", "return nil", `flush()\n\treturn err`, ""},
		{"with the line before", "return nil", "log(args...)\nreturn err", ""},
		{"with the line after", "log(args...)", "log(args)\n\nreturn nil", ""},
		{"forgets a line", "log(args...)\n\nreturn nil", "return wrap(nil)", ""},
		{"deletes a line", "log(args...)\n\nreturn nil", "return nil", "\treturn nil"},
		{"removed line", "check(legacy)", "check(modern)", ""},
	} {
		p, placed := Place(parsed(t), "shop/cart.go", scrub.Clean(c.quote), 0)
		got, ok := Suggestion(p, scrub.Clean(c.quote), scrub.Clean(c.patch))
		if !placed || got.String() != c.want || ok != (c.want != "") {
			t.Errorf("%s: placed %v, got %q, %v, want %q", c.name, placed, got, ok, c.want)
		}
	}
}

func TestSuggestionMindsTheFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, lines, quote, patch string
		offered                   bool
	}{
		{"a.py", "    pay('é')", "pay('é')", "pay('é', 1)", true},
		{"a.py", "    pay('\xbd\xf0')", "pay", "charge", false},
		{"a.py", "    pay('\uFFFD')", "pay", "charge", false},
		{"a.py", "    pay(1)\n+# \xe9", "pay(1)", "pay(2)", true},
		{"a.py", "    pay(1)", "pay(1)", "  pay(2)", false},
		{"a.py", "    if a:", "if a:", "check(a)", false},
		{"a.py", "    pay(1)\n+    pay(1)", "pay(1)", "pay(2)", false},
		{"Makefile", "\tcc a.c", "cc a.c", "    cc -O a.c", false},
		{"a.json", `"a": 1,`, `"a": 1,`, `"a": 2`, false},
		{"a.ipynb", `"pay(1)"`, "pay(1)", "pay(2)", false},
		{"a.css", "a { b: url(" + strings.Repeat("iVBORw0K", 200) + ") }", "b:", "c:", false},
	} {
		files, err := diff.Parse(strings.NewReader(fmt.Sprintf("--- /dev/null\n+++ b/%s\n@@ -0,0 +1,%d @@\n+%s\n", c.file, 1+strings.Count(c.lines, "\n"), c.lines)))
		p, placed := Place(files, c.file, scrub.Clean(c.quote), 0)
		if got, ok := Suggestion(p, scrub.Clean(c.quote), scrub.Clean(c.patch)); err != nil || !placed || ok != c.offered {
			t.Errorf("%.40q with %q: %v, placed %t, suggested %.40q", c.lines, c.patch, err, placed, got)
		}
	}
}

func FuzzPlace(f *testing.F) {
	files := parsed(f)
	for quote := range quotes {
		f.Add(quote, "```\nreturn err\n```")
	}
	f.Fuzz(func(t *testing.T, quote, patch string) {
		p, ok := Place(files, "shop/cart.go", scrub.Clean(quote), 0)
		if !ok {
			return
		}
		if len(p.Code.Lines()) != p.EndLine-p.Line+1 {
			t.Errorf("lines %d-%d hold %q", p.Line, p.EndLine, p.Code)
		}
		if got, ok := Suggestion(p, scrub.Clean(quote), scrub.Clean(patch)); ok && (got.IsZero() || got == p.Code) {
			t.Errorf("%q was suggested for %q", got, p.Code)
		}
	})
}

func TestAQuoteOfOldAndNewLinesTogetherIsPlacedOnTheNew(t *testing.T) {
	t.Parallel()
	files, err := diff.Parse(strings.NewReader("--- a/a.go\n+++ b/a.go\n@@ -7,3 +7,3 @@\n lock()\n-pay(old)\n+pay(new)\n unlock()\n"))
	if err != nil {
		t.Fatal(err)
	}
	quote := scrub.Const("lock()\npay(old)\npay(new)")
	p, ok := Place(files, "a.go", quote, 0)
	if !ok || p.Line != 7 || p.EndLine != 8 || p.Removed || p.Code.String() != "lock()\npay(new)" {
		t.Errorf("got %+v, %t", p, ok)
	}
	if patch, ok := Suggestion(p, quote, scrub.Const("pay(other)")); ok {
		t.Errorf("suggested %q, though there is no telling what it replaces", patch)
	}
}
