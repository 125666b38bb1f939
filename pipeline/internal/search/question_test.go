package search

import (
	"slices"
	"strings"
	"testing"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
)

func TestATestFileIsAboutItsNamesake(t *testing.T) {
	t.Parallel()
	tests := map[string]string{
		"a/cart_test.go": "a/cart.go", "b/cart_test.go": "b/cart.go", "tests/test_tax.py": "shop/tax.py",
		"web/__tests__/form.spec.ts": "web/form.ts", "src/test/pay/CardTest.java": "src/main/pay/Card.java",
		"c/cart_test.go": "", "a/helpers_test.go": "",
	}
	var files []codeindex.File
	for _, path := range []string{"a/cart.go", "b/cart.go", "shop/tax.py", "web/form.ts", "src/main/pay/Card.java", "src/main/deck/Card.java"} {
		files = append(files, codeindex.File{Mark: codeindex.Mark{Path: path}})
	}
	for path := range tests {
		files = append(files, codeindex.File{Mark: codeindex.Mark{Path: path}, Facts: codeindex.Facts{Traits: codeindex.Test}})
	}
	slices.SortFunc(files, func(a, b codeindex.File) int { return strings.Compare(a.Path, b.Path) })
	for i, file := range testedFiles(files) {
		got := ""
		if file >= 0 {
			got = files[file].Path
		}
		want(t, files[i].Path, got, tests[files[i].Path])
	}
}

func TestTheNamesOfTestsAreRead(t *testing.T) {
	t.Parallel()
	for line, title := range map[string]string{
		"func TestPays(t *testing.T) {":          "TestPays",
		"func (s *Suite) TestPays() {":           "TestPays",
		`	t.Run("pays twice", func() {`:          "pays twice",
		"    async def test_pays(self):":         "test_pays",
		"  it('pays twice', () => {":             "pays twice",
		`  it "pays twice" do`:                   "pays twice",
		"    public void paysTwice() throws X {": "paysTwice",
		"TEST_F(Cart, Pays) {":                   "Cart, Pays",
		`	log("pays twice")`:                     "",
	} {
		want(t, line, titleIn(line), title)
	}
}

func TestParagraphsOfCodeAreItsComments(t *testing.T) {
	t.Parallel()
	code := "#include <a.h>\n/* One\n * two\n */\n*p = 1;\n# Three\ndef f():\n    \"\"\"Four\n    five\n\n    six\"\"\"\n    pass\n"
	want(t, "comments", paragraphs(scrub.Clean(code).Lines(), true), []string{"One two", "Three", "Four five", `six"""`})
}

func TestWhatIsAPlainQuestion(t *testing.T) {
	t.Parallel()
	plain := func(query string, m nameMatch, pins ...pin) bool {
		s := &searcher{query: parseQuery(query), request: Request{Mode: Hybrid}, pins: pins}
		return s.isPlainQuestion([]hit{{symbol: &symbolHit{nameMatch: m}}})
	}
	want(t, "a sentence", plain("how are parcels refunded", nameMatch{covered: 1}), true)
	want(t, "a word that looks like code and is none", plain("how are parcels sent to PayPal", nameMatch{}), true)
	want(t, "two words", plain("refund parcels", nameMatch{}), false)
	want(t, "a name in words", plain("max refund days", nameMatch{exact: true}), false)
	want(t, "a name in a sentence", plain("how does IssueRefund round", nameMatch{named: true}), false)
	want(t, "a message", plain("the parcel is too old", nameMatch{}, pin{bonus: messageBonus}), false)
	want(t, "a pasted log", plain(strings.Repeat("parcel lost ", 20), nameMatch{}), false)
}
