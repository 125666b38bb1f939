package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/internal/money"
	"precedent/store"
)

const (
	spendDays  = 30
	rulesShown = 10
	// maxBars is how many bars still read well in a narrow window.
	maxBars = 40
)

type insights struct {
	chooser
	Own             []ownTable
	Rules           []finding.Rule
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
	rules := found.Rules[:min(len(found.Rules), rulesShown)]
	data := insights{c, ownTables(found.OwnFindings), rules, outcomeChart(found.Months), spendChart(spent, time.Now())}
	return view{page: "insights", Title: "Insights", Section: "insights", Data: data}, nil
}

// ownTable is one repo's months, newest first, and their sum.
type ownTable struct {
	Total  store.OwnMonth
	Months []store.OwnMonth
}

func ownTables(months []store.OwnMonth) (tables []ownTable) {
	for _, m := range months {
		if len(tables) == 0 || tables[len(tables)-1].Total.Repo != m.Repo {
			tables = append(tables, ownTable{Total: store.OwnMonth{Repo: m.Repo}})
		}
		t := &tables[len(tables)-1]
		t.Months = slices.Insert(t.Months, 0, m)
		t.Total.WithMemory, t.Total.WithoutMemory = t.Total.WithMemory.Plus(m.WithMemory), t.Total.WithoutMemory.Plus(m.WithoutMemory)
	}
	return tables
}

// outcomeChart has a bar for each month, quarter or year, whichever is the
// finest that fits. Periods with no comment keep their place.
func outcomeChart(months []store.MonthOutcomes) chart {
	series := []series{{Name: "accepted", Class: "accepted"}, {Name: "dismissed", Class: "dismissed"}, {Name: "no verdict", Class: "unknown"}}
	if len(months) == 0 {
		return chart{}
	}
	first, last := mainStretch(months)
	length, label := 1, monthLabel
	switch {
	case last/3-first/3 >= maxBars:
		length, label = 12, func(n int) string { return fmt.Sprint(n) }
	case last-first >= maxBars:
		length, label = 3, func(n int) string { return fmt.Sprintf("Q%d %d", n%4+1, n/4) }
	}
	// What lies outside the stretch has one bar on either side of it.
	start, end := max(first/length, last/length-maxBars+1), last/length
	rows := []row{{"earlier", make([]float64, len(series))}}
	for period := start; period <= end; period++ {
		rows = append(rows, row{label(period), make([]float64, len(series))})
	}
	rows = append(rows, row{"later", make([]float64, len(series))})
	for _, m := range months {
		values := rows[min(max(monthNumber(m.Month)/length-start+1, 0), len(rows)-1)].values
		for i, n := range []int{m.Accepted, m.Dismissed, m.Unknown} {
			values[i] += float64(n)
		}
	}
	if slices.Max(rows[len(rows)-1].values) == 0 {
		rows = rows[:len(rows)-1]
	}
	if slices.Max(rows[0].values) == 0 {
		rows = rows[1:]
	}
	return newChart("Comments by outcome", series, rows, 1, whole)
}

// mainStretch returns the first and the last month of the stretch without a long gap that has
// the most comments. A wrong date in a file can lie centuries off, and must not set the scale.
func mainStretch(months []store.MonthOutcomes) (first, last int) {
	const longestGap = 5 * 12
	var from, previous, count, most int
	for i, m := range months {
		n := monthNumber(m.Month)
		if i == 0 || n-previous > longestGap {
			from, count = n, 0
		}
		previous, count = n, count+m.Accepted+m.Dismissed+m.Unknown
		if count >= most {
			first, last, most = from, n, count
		}
	}
	return first, last
}

// monthNumber counts the months since the year 0. The year may have more than four digits.
func monthNumber(month string) int {
	var year, inYear int
	_, _ = fmt.Sscanf(month, "%d-%d", &year, &inYear) // the store's own format
	return year*12 + inYear - 1
}

func monthLabel(n int) string { return fmt.Sprintf("%.3s %d", time.Month(n%12+1), n/12) }

func monthName(month string) string { return monthLabel(monthNumber(month)) }

// spendChart is in dollars or, where no price is configured, in tokens.
func spendChart(spent []store.Spend, now time.Time) chart {
	kinds := []series{
		{Name: "reviews", Class: "review"}, {Name: "recall", Class: "recall"},
		{Name: "new findings", Class: "write"}, {Name: "bulk embedding", Class: "bulk"}, {Name: "learning rules", Class: "rules"},
		{Name: "uncertain, at most", Class: "unknown"},
	}
	uncertain := len(kinds) - 1
	priced := slices.ContainsFunc(spent, func(s store.Spend) bool { return s.USD > 0 })
	rows := make([]row, spendDays)
	for i := range rows {
		day := now.UTC().AddDate(0, 0, i+1-spendDays)
		rows[i] = row{day.Format("2 Jan"), make([]float64, len(kinds))}
		for _, s := range spent {
			at := slices.IndexFunc(kinds, func(k series) bool { return k.Class == s.Purpose })
			switch tokens, usd := s.Reported(s.Uncertain); {
			case at < 0 || s.Day != day.Format(time.DateOnly):
			case priced:
				rows[i].values[at] += usd
				rows[i].values[uncertain] += s.Uncertain.USD
			default:
				rows[i].values[at] += float64(tokens)
				rows[i].values[uncertain] += float64(s.Uncertain.Tokens)
			}
		}
	}
	if priced {
		return newChart("Dollars a day", kinds, rows, 0.0001, money.Dollars)
	}
	return newChart("Tokens a day", kinds, rows, 1, whole)
}
