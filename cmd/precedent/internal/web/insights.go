package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"precedent/internal/money"
	"precedent/store"
)

const (
	spendDays = 30
	// maxBars is how many bars still read well in a narrow window.
	maxBars = 40
)

type insights struct {
	chooser
	Outcomes, Spend chart
}

func (s *Site) insights(r *http.Request) (v view, err error) {
	c, err := s.chooser(r)
	if err != nil {
		return v, err
	}
	found, err := s.pipeline.Insights(r.Context(), c.Repo)
	if err != nil {
		return v, err
	}
	spent, err := s.pipeline.SpendByDay(r.Context(), spendDays)
	if err != nil {
		return v, err
	}
	data := insights{c, outcomeChart(found.Months), spendChart(spent, time.Now())}
	return view{page: "insights", Title: "Insights", Section: "insights", Data: data}, nil
}

// outcomeChart has a bar for each month, quarter or year, whichever is the
// finest that fits. Periods with no comment keep their place.
func outcomeChart(months []store.MonthOutcomes) chart {
	series := []series{{Name: "accepted", Class: "accepted"}, {Name: "dismissed", Class: "dismissed"}, {Name: "no verdict", Class: "unknown"}}
	if len(months) == 0 {
		return chart{}
	}
	first, last := monthNumber(months[0].Month), monthNumber(months[len(months)-1].Month)
	length, label := 1, func(n int) string { return fmt.Sprintf("%.3s %d", time.Month(n%12+1), n/12) }
	switch {
	case last/3-first/3 >= maxBars:
		length, label = 12, func(n int) string { return fmt.Sprint(n) }
	case last-first >= maxBars:
		length, label = 3, func(n int) string { return fmt.Sprintf("Q%d %d", n%4+1, n/4) }
	}
	// A wrong date in a file can lie centuries off. It joins the first bar.
	start := max(first/length, last/length-maxBars+1)
	rows := make([]row, last/length-start+1)
	for i := range rows {
		rows[i] = row{label(start + i), make([]float64, len(series))}
	}
	if start > first/length {
		rows[0].label = "to " + rows[0].label
	}
	for _, m := range months {
		values := rows[min(max(monthNumber(m.Month)/length-start, 0), len(rows)-1)].values
		for i, n := range []int{m.Accepted, m.Dismissed, m.Unknown} {
			values[i] += float64(n)
		}
	}
	return newChart("Comments by outcome", series, rows, 1, whole)
}

// monthNumber counts the months since the year 0.
func monthNumber(month string) int {
	t, _ := time.Parse("2006-01", month) // the store's own format
	return t.Year()*12 + int(t.Month()) - 1
}

// spendChart is in dollars or, where no price is configured, in tokens.
func spendChart(spent []store.Spend, now time.Time) chart {
	kinds := []series{
		{Name: "reviews", Class: "review"}, {Name: "recall", Class: "recall"},
		{Name: "new findings", Class: "write"}, {Name: "bulk embedding", Class: "bulk"}, {Name: "learning rules", Class: "rules"},
	}
	priced := slices.ContainsFunc(spent, func(s store.Spend) bool { return s.USD > 0 })
	rows := make([]row, spendDays)
	for i := range rows {
		day := now.UTC().AddDate(0, 0, i+1-spendDays)
		rows[i] = row{day.Format("2 Jan"), make([]float64, len(kinds))}
		for _, s := range spent {
			at := slices.IndexFunc(kinds, func(k series) bool { return k.Class == s.Purpose })
			switch {
			case at < 0 || s.Day != day.Format(time.DateOnly):
			case priced:
				rows[i].values[at] += s.USD
			default:
				rows[i].values[at] += float64(s.InputTokens + s.OutputTokens)
			}
		}
	}
	if priced {
		return newChart("Dollars a day", kinds, rows, 0.0001, money.Dollars)
	}
	return newChart("Tokens a day", kinds, rows, 1, whole)
}
