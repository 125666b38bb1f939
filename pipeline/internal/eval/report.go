package eval

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/admission"
)

// Measure is one rate, beside the baseline's on the same trials.
type Measure struct {
	Name, Title    string
	Ours, Baseline admission.Rate
}

// Measures lists what people are shown.
func Measures(r Result) []Measure {
	ours, base := r.Evidence.Experiment.Scores, r.Evidence.Control
	return []Measure{
		{"same_point_ranked", "Same point: in the top five", ours.SamePointRanked, base.SamePointRanked},
		{"same_point", "Same point: shown", ours.SamePoint, base.SamePoint},
		{"same_point_offered", "Same point: offered", r.Offered.SamePoint, base.SamePoint},
		{"copies_shown", "Any copy: shown", r.CopiesShown, base.Copies()},
		{"verbatim", "Copy offered: verbatim", ours.Verbatim, base.Verbatim},
		{"reformatted", "Copy offered: reformatted", ours.Reformatted, base.Reformatted},
		{"renamed", "Copy offered: renamed", ours.Renamed, base.Renamed},
		{"edited", "Copy offered: edited", ours.Edited, base.Edited},
		{"unrelated", "Unrelated code left alone", ours.Unrelated, base.Unrelated},
	}
}

//go:embed report.html
var reportHTML string

// page is what the template sees.
type page struct {
	Result
	Embedder string
	Measures []Measure
	OnFixes  admission.Rate
	Gates    []admission.Gate
	Periods  []period
	Examples examples
}

// WriteReport writes one page that loads nothing and runs nothing.
func WriteReport(w io.Writer, r Result, embedder string) error {
	t, err := template.New("report").Funcs(template.FuncMap{
		"percent": percent,
		// Coordinates: that of the nth row or column, and that of a share of a length.
		"nth":    func(origin, step float64, n int) string { return fmt.Sprintf("%.1f", origin+step*float64(n)) },
		"scale":  func(origin, length, share float64) string { return fmt.Sprintf("%.1f", origin+length*share) },
		"tail":   tail,
		"clip":   clip,
		"date":   date,
		"linked": func(url string) bool { return strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://") },
	}).Parse(reportHTML)
	if err != nil {
		return err
	}
	p := page{Result: r, Embedder: embedder, Measures: Measures(r), Gates: r.Evidence.Gates(), Periods: periods(r)}
	p.Examples, p.OnFixes = chooseExamples(r), r.Fixes.repeatRate()
	return t.Execute(w, p)
}

// percent keeps 100% for a share with no miss in it.
func percent(share float64) string {
	if share < 1 {
		share = min(share, 0.99)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// period is one column of the chart over time: an equal part of the history.
type period struct {
	Label string
	Spoke admission.Rate
	// Height is from 0 to 1.
	Height float64
}

const periodCount = 6

func periods(r Result) []period {
	columns := make([]period, periodCount)
	for _, change := range r.Changes {
		columns[change.At*periodCount/len(r.Comments)].Spoke.Add(change.Shown)
	}
	// A low rate is not stretched to fill the chart.
	tallest := 0.5
	for _, column := range columns {
		tallest = max(tallest, column.Spoke.Share())
	}
	for i := range columns {
		column, first := &columns[i], (i*len(r.Comments)+periodCount-1)/periodCount
		column.Label, column.Height = fmt.Sprintf("no. %d", first+1), column.Spoke.Share()/tallest
		if at := r.Comments[first].CreatedAt; !at.IsZero() {
			column.Label = at.Format("Jan 2006")
		}
	}
	return columns
}

// tail keeps the end of some code, where the commented line is, and moves it to the left.
func tail(code any) string {
	const most, widest = 7, 160
	lines := strings.Split(strings.Trim(strings.ReplaceAll(fmt.Sprint(code), "\t", "    "), "\r\n"), "\n")
	lines = lines[max(len(lines)-most, 0):]
	indent := widest
	for _, line := range lines {
		if text := strings.TrimLeft(line, " "); text != "" {
			indent = min(indent, len(line)-len(text))
		}
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", widest, line[min(indent, len(line)):])
	}
	return strings.Join(lines, "\n")
}

// clip makes one short paragraph of a comment.
func clip(text scrub.Text) string {
	const most = 320
	said := []rune(strings.Join(strings.Fields(text.String()), " "))
	if len(said) > most {
		return string(said[:most]) + "…"
	}
	return string(said)
}

func date(c finding.Occurrence) string {
	if c.CreatedAt.IsZero() {
		return ""
	}
	return c.CreatedAt.Format("2 Jan 2006")
}
