package eval

import (
	"slices"
	"testing"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
)

const flaggedSample = "for row in rows:\n\tif row.total > 10:\n\t\tsend(row, LIMIT, total)"

func TestDisguises(t *testing.T) {
	t.Parallel()
	for i, want := range []string{
		flaggedSample,
		"  for row in rows:if row.total>10:\n  send( row,\n  LIMIT,total )",
		"for subject in holder:\n\tif subject.total > 10:\n\t\tsend(subject, LIMIT, total)",
		"for row in rows:\n\tif row.total > 107:\n    visits += 1\n\t\tsend(row, LIMIT, total)",
	} {
		if got := disguises[i].apply(flaggedSample); got != want {
			t.Errorf("%s:\n got %q\nwant %q", disguises[i].name, got, want)
		}
	}
}

func TestBoilerplateIsNotWorthCopying(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"", "}", "import os", "if err != nil {\n\treturn nil, err\n}\nreturn nil, nil"} {
		if worthCopying(code) {
			t.Errorf("%q would be copied", code)
		}
	}
}

func tokenTexts(code string) (texts []string) {
	for token := range lexical.Scan(code) {
		texts = append(texts, token.Text)
	}
	return texts
}

func FuzzAnyTextCanBeDisguisedAndLabelled(f *testing.F) {
	for _, seed := range []string{flaggedSample, "", "名前 = 値(1.5e3)", "```\n> `a\r\n", "\t\u00a0x\n  é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := comment("1", "a.go", scrub.Clean(text))
		c.Rationale = c.QuotedCode
		code := c.QuotedCode.String()
		if kept := rewrite(code, func(_ int, token lexical.Token) string { return token.Text }); kept != code {
			t.Errorf("rewriting nothing gave %q", kept)
		}
		if got := tokenTexts(reformat(code)); !slices.Equal(got, tokenTexts(code)) {
			t.Errorf("reformatting changed the tokens to %q", got)
		}
		rename(code)
		edit(code)
		tail(code)
		proseTerms(c)
	})
}
