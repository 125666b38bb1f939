package config

import (
	"errors"
	"math"
	"strings"
	"time"
	"unicode"
)

// Duration is a time.Duration that may also be written in days or weeks: "365d".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = ParseDuration(string(text))
	return err
}

const durationForm = `a duration such as "90s", "15m", "24h", "30d" or "2w"`

var (
	errDuration = errors.New("expected " + durationForm)
	errTooLong  = errors.New("a duration may be at most 292 years")
)

// hoursIn gives the units that time.ParseDuration lacks.
var hoursIn = map[string]time.Duration{"d": 24, "day": 24, "days": 24, "w": 7 * 24, "week": 7 * 24, "weeks": 7 * 24}

// ParseDuration reads what time.ParseDuration does, and days and weeks: "365d",
// "1w 3d", "90 days". It refuses a sign. It refuses "6M" too, which may mean
// months, and as minutes would purge everything.
func ParseDuration(s string) (time.Duration, error) {
	rest := strings.TrimSpace(s)
	if rest == "0" {
		return 0, nil
	}
	var total time.Duration
	for {
		number, after := span(rest, func(r rune) bool { return r == '.' || unicode.IsDigit(r) })
		unit, after := span(after, unicode.IsLetter)
		if number == "" || unit == "" {
			return 0, errDuration
		}
		scale, long := hoursIn[strings.ToLower(unit)]
		if long {
			unit = "h"
		} else {
			scale = 1
		}
		part, err := time.ParseDuration(number + unit)
		if err != nil {
			return 0, errDuration
		}
		if part > (math.MaxInt64-total)/scale {
			return 0, errTooLong
		}
		total += part * scale
		if rest = after; rest == "" {
			return total, nil
		}
	}
}

// span splits s after its leading run of a class, and skips the spaces there.
func span(s string, in func(rune) bool) (run, rest string) {
	rest = strings.TrimLeftFunc(s, in)
	return s[:len(s)-len(rest)], strings.TrimLeft(rest, " ")
}
