package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/money"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },

		"prose": prose, "listing": listing, "excerpt": excerpt, "inert": render.Inert, "link": webLink,
		"quotation": quotation, "grounds": groundsOf, "restsOn": restsOn, "apart": apartOf, "first": firstPlaces,
		"verdict": verdictOf, "ago": ago, "dollars": money.Dollars, "number": number,
		"snippet": snippet, "once": rand.Text, "join": strings.Join, "month": monthName,
		"count": func(n any, noun string) string {
			if text := number(n); text != "1" {
				return text + " " + noun + "s"
			}
			return "1 " + noun
		},
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"sentence": func(text string) string {
			if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
				text = strings.ToUpper(text[:1]) + text[1:]
			}
			return strings.TrimSuffix(text, ".") + "."
		},
	}
}

// webLink returns a link from users' data if it is http or https, and else "".
func webLink(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return link
}

// number groups the digits of any integer.
func number(n any) string {
	text := fmt.Sprint(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func whole(n float64) string { return number(int64(n)) }

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < -time.Minute || age >= 14*24*time.Hour:
		return t.UTC().Format("2 Jan 2006")
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return render.Count(int(age.Minutes()), "minute") + " ago"
	case age < 24*time.Hour:
		return render.Count(int(age.Hours()), "hour") + " ago"
	default:
		return render.Count(int(age.Hours()/24), "day") + " ago"
	}
}
