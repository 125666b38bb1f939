package history

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"precedent/internal/fault"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// dates reads a file's dates, and learns their order from those that have only one.
type dates struct {
	stated DateOrder
	// The first line of each kind.
	dayFirst, monthFirst, either int
	example                      string
}

var (
	numericDate = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d{1,2})[-/.] ?(\d{1,4})\.?$`)
	// clockTime matches lower case, as all of a date is by now.
	clockTime = regexp.MustCompile(`(?:t|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([+-]\d\d):?(\d\d)?)?(?: utc)?`)
	dateNoise = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)|[,./-]`)
)

// read takes a date in lower case. A time with no zone is in UTC. swappable is
// set if the date was read month first for want of knowing better.
func (d *dates) read(line int, s string) (t time.Time, swappable, ok bool) {
	if t, err := time.Parse(time.RFC3339, strings.ToUpper(s)); err == nil {
		return t.UTC(), false, plausible(t)
	}
	if n, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64); err == nil {
		t = fromNumber(n)
		return t, false, plausible(t)
	}
	day, clock, offset, ok := cutClock(strings.Join(strings.Fields(s), " "))
	if match := numericDate.FindStringSubmatch(day); match != nil {
		t, swappable = d.numeric(line, match)
	} else {
		t = named(day)
	}
	// A swap is of the day as written, which a zone could move.
	if swappable && offset != 0 {
		return t, false, false
	}
	return t.Add(clock - offset), swappable, ok && plausible(t)
}

// exactTime reads a time, or none, that must make sense by itself.
func exactTime(s string) (time.Time, bool) {
	if s = strings.ToLower(strings.TrimSpace(s)); s == "" {
		return time.Time{}, true
	}
	t, swappable, ok := new(dates).read(0, s)
	return t, ok && !swappable
}

func plausible(t time.Time) bool { return t.Year() >= 1970 && t.Year() < 3000 }

// fromNumber reads a spreadsheet's count of days, yyyymmdd, or Unix time in
// seconds or milliseconds. For likely dates their ranges do not overlap.
func fromNumber(n float64) time.Time {
	const daysBefore1970 = 25569
	switch {
	case n >= 3e4 && n < 1e5:
		return time.Unix(int64(math.Round((n-daysBefore1970)*86400)), 0).UTC()
	case n >= 1e7 && n < 1e8:
		return calendarDay(int(n)/10000, int(n)/100%100, int(n)%100)
	case n >= 1e8 && n < 1e10:
		return time.UnixMilli(int64(math.Round(n * 1000))).UTC()
	case n >= 1e11 && n < 1e13:
		return time.UnixMilli(int64(n)).UTC()
	}
	return time.Time{}
}

// cutClock takes the time of day, and its zone's offset, out of a date.
func cutClock(s string) (day string, clock, offset time.Duration, ok bool) {
	match := clockTime.FindStringSubmatch(s)
	if match == nil {
		return s, 0, 0, true
	}
	hour, minute := digits(match[1]), digits(match[2])
	seconds, _ := time.ParseDuration(strings.Replace(match[3], ",", ".", 1) + "s")
	ok = hour < 24 && minute < 60 && seconds <= time.Minute && (match[4] == "" || hour <= 12)
	switch match[4] {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	offset, _ = time.ParseDuration(match[5] + "h" + cmp.Or(match[6], "0") + "m")
	clock = time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + seconds
	return strings.TrimSpace(strings.Replace(s, match[0], " ", 1)), clock, offset, ok
}

func digits(s string) int {
	n, _ := strconv.Atoi(s) // a pattern has checked it
	return n
}

func (d *dates) numeric(line int, match []string) (t time.Time, swappable bool) {
	first, second, year := digits(match[1]), digits(match[3]), digits(match[4])
	if len(match[1]) == 4 {
		return calendarDay(first, second, year), false
	}
	if len(match[4]) == 2 {
		year = 1970 + (year+30)%100
	}
	asDayFirst, asMonthFirst := calendarDay(year, second, first), calendarDay(year, first, second)
	switch {
	case d.stated == DayFirst || match[2] == "." || asDayFirst.Equal(asMonthFirst):
		// Nobody who writes dots puts the month first.
		return asDayFirst, false
	case d.stated == MonthFirst:
		return asMonthFirst, false
	case asMonthFirst.IsZero():
		d.dayFirst = cmp.Or(d.dayFirst, line)
		return asDayFirst, false
	case asDayFirst.IsZero():
		d.monthFirst = cmp.Or(d.monthFirst, line)
		return asMonthFirst, false
	}
	d.either, d.example = cmp.Or(d.either, line), cmp.Or(d.example, match[0])
	return asMonthFirst, true
}

// calendarDay is zero for a day that does not exist.
func calendarDay(year, month, day int) time.Time {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(t.Month()) != month || t.Day() != day {
		return time.Time{}
	}
	return t
}

func named(day string) time.Time {
	day = strings.Join(strings.Fields(dateNoise.ReplaceAllString(day, "$1 ")), " ")
	day = strings.Replace(day, "sept ", "sep ", 1)
	for _, layout := range []string{"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06", "2006 Jan 2"} {
		if t, err := time.Parse(layout, day); err == nil {
			return t
		}
	}
	return time.Time{}
}

// order returns the order of the file's swappable dates, once all are read.
func (d *dates) order() (DateOrder, error) {
	switch {
	case d.either == 0 || d.monthFirst > 0 && d.dayFirst == 0:
		return MonthFirst, nil
	case d.dayFirst > 0 && d.monthFirst == 0:
		return DayFirst, nil
	}
	return "", fault.New(fault.InputInvalid, "line %d: created_at is %s, and the file does not show whether the day or the month comes first", d.either, d.example).
		WithHint("nothing was imported; say which with --dates dmy or --dates mdy")
}

// Settle reads a swappable date in the order that its file turned out to have.
func (r *Record) Settle(order DateOrder) {
	if r.Swappable && r.Thread != nil && order == DayFirst {
		t := r.Thread.CreatedAt
		r.Thread.CreatedAt = time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	}
	r.Swappable = false
}
