package web

import (
	"fmt"
	"math"
)

// chart is stacked bars, laid out in percentages so that the drawing stretches
// to any window while its text keeps its size. The zero value is an empty chart.
type chart struct {
	Title  string
	Series []series
	Bars   []bar
	Ticks  []tick
}

// series is one colour of a chart. With nothing to show, it has no Total.
type series struct{ Name, Class, Total string }

type row struct {
	label  string
	values []float64 // one for each series
}

type bar struct {
	Label            string
	Labelled         bool
	X, Middle, Width string
	Parts            []part
}

type part struct{ Name, Class, Value, Y, Height string }

type tick struct{ Y, Label string }

const (
	maxTicks  = 4
	maxLabels = 4
	// minSlots keeps a chart of few bars from drawing them as walls.
	minSlots = 8
)

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// newChart lays out rows. No two ticks are closer than unit.
func newChart(title string, kinds []series, rows []row, unit float64, format func(float64) string) chart {
	totals, tallest := make([]float64, len(kinds)), 0.0
	for _, r := range rows {
		sum := 0.0
		for i, value := range r.values {
			sum, totals[i] = sum+value, totals[i]+value
		}
		tallest = max(tallest, sum)
	}
	if tallest == 0 {
		return chart{}
	}
	c := chart{Title: title}
	for i, kind := range kinds {
		if totals[i] > 0 {
			kind.Total = format(totals[i])
		}
		c.Series = append(c.Series, kind)
	}
	step := roundUp(max(tallest/maxTicks, unit))
	steps := math.Ceil(tallest / step)
	for i := 0.0; i <= steps; i++ {
		c.Ticks = append(c.Ticks, tick{percent(1 - i/steps), format(i * step)})
	}
	slot, every := 1/float64(len(rows)), (len(rows)+maxLabels-1)/maxLabels
	width := 0.75 * min(slot, 1.0/minSlots)
	for i, r := range rows {
		middle, y := (float64(i)+0.5)*slot, 1.0
		b := bar{Label: r.label, Labelled: (len(rows)-1-i)%every == 0, X: percent(middle - width/2), Middle: percent(middle), Width: percent(width)}
		for j, value := range r.values {
			height := value / (steps * step)
			y -= height
			b.Parts = append(b.Parts, part{kinds[j].Name, kinds[j].Class, format(value), percent(y), percent(height)})
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

// roundUp gives the least of 1, 2 or 5 times a power of ten that is not below x.
func roundUp(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if x <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}
