package lexical

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/tiktoken-go/tokenizer"
)

func TestSplit(t *testing.T) {
	t.Parallel()
	for identifier, want := range map[string]string{
		"parseHTTPServer2_ids": "parse http server2 ids",
		"userIDs":              "user ids",
		"IDsByName":            "ids by name",
		"listAPIsByName":       "list apis by name",
		"HTTPAssert":           "http assert",
		"MAX_RETRY_COUNT":      "max retry count",
		"__init__":             "init",
		"sha256Sum":            "sha256 sum",
		"pkg.Func/kebab-case":  "pkg func kebab case",
		"größeÄnderung":        "größe änderung",
		"_":                    "",
	} {
		if got := strings.Join(Split(identifier), " "); got != want {
			t.Errorf("Split(%q) = %q, want %q", identifier, got, want)
		}
	}
}

func TestScan(t *testing.T) {
	t.Parallel()
	want := []Token{
		{Name, "max_n", 0}, {Punct, ">", 0}, {Punct, "=", 0}, {Number, "0xFF", 0},
		{Name, "café", 2}, {Name, "注", 2}, {Name, "意", 2}, {Punct, "→", 2},
	}
	if diff := cmp.Diff(want, slices.Collect(Scan("max_n >=\t0xFF\r\n\ncafé注意 →"))); diff != "" {
		t.Error(diff)
	}
}

func FuzzScanLosesOnlyWhiteSpace(f *testing.F) {
	for _, seed := range []string{"", "a.b(c, 1)", "XMLHttp\xffRequest", "名前 := \"x\"\r\n", "AÉs\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		var joined strings.Builder
		for token := range Scan(code) {
			joined.WriteString(token.Text)
			if slices.Contains(Split(token.Text), "") {
				t.Errorf("%q splits into an empty word", token.Text)
			}
		}
		if want := strings.Join(strings.FieldsFunc(code, unicode.IsSpace), ""); utf8.ValidString(code) && joined.String() != want {
			t.Errorf("the tokens spell %q, want %q", joined.String(), want)
		}
	})
}

func TestFuse(t *testing.T) {
	t.Parallel()
	got := Fuse(
		Ranking[string]{Keys: []string{"a", "b", "b"}, Weight: 1},
		Ranking[string]{Keys: []string{"b"}, Weight: 0.5},
		Ranking[string]{Keys: []string{"c"}, Weight: 1},
	)
	want := []Fused[string]{{"b", 60.0/61 + 0.5, []int{0, 1}}, {"a", 1, []int{0}}, {"c", 1, []int{2}}}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b float64) bool { return max(a-b, b-a) < 1e-9 })); diff != "" {
		t.Error(diff)
	}
}

func TestTokensLeansHighOfARealTokenizer(t *testing.T) {
	t.Parallel()
	codec, err := tokenizer.Get(tokenizer.Cl100kBase)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"func (s *Store) Find(ctx context.Context, email string) ([]Refund, error) {\n\trows, err := s.db.QueryContext(ctx, query)\n\tif err != nil {\n\t\treturn nil, err\n\t}\n",
		"class Cart:\n    def total_cents(self, coupon=None):\n        return sum(line.price * line.count for line in self.lines)\n",
		"This reads the whole table for each request, which will not hold once a shop has more than a few thousand orders.",
		`{"id": 1048576, "sha": "9dda0315bf84ac52", "sizes": [10, 200, 3000]}`,
		"この関数は注文の合計金額を計算します。",
	} {
		real, err := codec.Count(text)
		if got := Tokens(text); err != nil || got < real || got > 2*real {
			t.Errorf("Tokens(%q) = %d, want %d to %d (%v)", text, got, real, 2*real, err)
		}
	}
}

func TestABudgetSpendsNothingOnWhatDoesNotFit(t *testing.T) {
	t.Parallel()
	budget := Budget(4)
	if got := []bool{budget.Take("one two"), budget.Take("one two three"), budget.Take("one two")}; !slices.Equal(got, []bool{true, false, true}) || budget != 0 {
		t.Errorf("took %v and left %d", got, budget)
	}
}
