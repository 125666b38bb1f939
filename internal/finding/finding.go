// Package finding holds what precedent remembers and recalls.
package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// Finding is one point made about one piece of code.
type Finding struct {
	File           string     `json:"file"`
	Line           int        `json:"line"`
	EndLine        int        `json:"end_line"`
	Severity       Severity   `json:"severity"`
	Category       string     `json:"category"`
	Title          scrub.Text `json:"title"`
	Rationale      scrub.Text `json:"rationale"`
	QuotedCode     scrub.Text `json:"quoted_code"`
	Context        scrub.Text `json:"context"` // the quoted code and the lines that lead up to it
	SuggestedPatch scrub.Text `json:"suggested_patch"`
	Fingerprint    string     `json:"fingerprint"`
	// RemovedAt is set for a finding about removed lines, which are numbered as in
	// the old file. It is the nearest line of the new one.
	RemovedAt int `json:"removed_at,omitempty"`
	// Precedents and Rules are what a finding of a review rests on: source ids, and the ids of rules.
	Precedents IDs `json:"precedents"`
	Rules      IDs `json:"rules"`
}

// Fingerprint identifies a finding within a repo. It leaves out the line
// number, the wording and white space, so that a finding keeps its identity
// when code moves or is reformatted and when a model rephrases itself.
// Fingerprints are stored and posted: this function never changes.
func Fingerprint(path, category string, code scrub.Text) string {
	sum := sha256.Sum256([]byte(path + "\x00" + category + "\x00" + Bare(code)))
	return hex.EncodeToString(sum[:16])
}

// Bare is code without its white space, the form in which a fingerprint sees it.
func Bare(code scrub.Text) string { return strings.Join(strings.Fields(code.String()), "") }

// Compare puts the most severe finding first, and then goes by place. It is a
// total order, so that every run picks the same findings to post.
func Compare(a, b Finding) int {
	return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Fingerprint, b.Fingerprint))
}

// DefaultCategory is the category of a finding whose source gives none.
const DefaultCategory = "general"

const maxCategoryLen = 64

// Category turns a source's label into a short lower-case slug, so that
// "Error Handling" and "error_handling" give one fingerprint.
func Category(label string) string {
	words := strings.FieldsFunc(strings.ToLower(scrub.Clean(label).Truncate(maxCategoryLen).String()), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if len(words) == 0 {
		return DefaultCategory
	}
	return strings.Join(words, "-")
}

// Severity says how much a finding matters. A person's comment has none.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

var severities = []Severity{Info, Low, Medium, High, Critical}

// ParseSeverity reads a severity's name in any case.
func ParseSeverity(name string) (Severity, error) {
	s := Severity(strings.ToLower(strings.TrimSpace(name)))
	if s.Rank() < 0 {
		return "", fault.New(fault.InputInvalid, "unknown severity %q", name).
			WithHint("use info, low, medium, high or critical")
	}
	return s, nil
}

// Rank orders severities from 0 for Info. It is -1 for none.
func (s Severity) Rank() int { return slices.Index(severities, s) }
