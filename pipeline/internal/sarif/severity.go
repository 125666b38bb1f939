package sarif

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/jsonscan"
)

// Severity reads an analyser's level, which may be empty. A word that it does
// not know is a *jsonscan.BadValue: a guess could let an error through a gate.
func Severity(level string) (finding.Severity, error) {
	word := strings.ToLower(strings.TrimSpace(level))
	severity, ok := finding.SeverityWords[word]
	if !ok && word != "" {
		return "", misspelled("level", level, "error, warning or note")
	}
	return severity, nil
}

func misspelled(field, value, want string) error {
	return &jsonscan.BadValue{Cause: fmt.Sprintf("the %s is %.40q, not %s", field, scrub.Clean(value).String(), want)}
}

// severity prefers the CVSS score that security scanners add, in its usual bands.
func severity(r result, rule rule) (finding.Severity, error) {
	switch kind := strings.ToLower(strings.TrimSpace(r.Kind)); {
	case slices.Contains([]string{"review", "open", "informational", "pass", "notapplicable"}, kind):
		return finding.Info, nil
	case kind != "" && kind != "fail":
		return "", misspelled("kind", r.Kind, "fail, pass, review, open, informational or notApplicable")
	}
	switch score := cmp.Or(r.Properties.score(), rule.Properties.score()); {
	case score >= 9:
		return finding.Critical, nil
	case score >= 7:
		return finding.High, nil
	case score >= 4:
		return finding.Medium, nil
	case score > 0:
		return finding.Low, nil
	}
	level, err := Severity(cmp.Or(r.Level, rule.DefaultConfiguration.Level))
	return cmp.Or(level, finding.Medium), err
}

func (p properties) score() float64 {
	score, _ := p.SecuritySeverity.(float64)
	if written, ok := p.SecuritySeverity.(string); ok {
		score, _ = strconv.ParseFloat(written, 64)
	}
	return score
}
