package faketeam

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"precedent/internal/testkit/fakeopenai"
)

var (
	thread = regexp.MustCompile(`(?m)^Thread (\d+):\n<(thread-\w+)>\n`)
	lesson = regexp.MustCompile(`(?m)^([NE]\d+) (.*)$`)
)

// Shown returns the threads that a request asks to have judged, in order. As a
// careful model would, it ends each only at the tag that matches its start.
func Shown(request fakeopenai.Request) (threads []string) {
	for rest := request.Said("user"); ; {
		start := thread.FindStringSubmatchIndex(rest)
		if start == nil {
			return threads
		}
		var body string
		body, rest, _ = strings.Cut(rest[start[1]:], "\n</"+rest[start[4]:start[5]]+">")
		threads = append(threads, body)
	}
}

// Merging reports whether a request asks for lessons to be merged.
func Merging(request fakeopenai.Request) bool {
	return strings.Contains(request.Said("system"), `{"points"`)
}

// Distil answers as a good model does, but for one habit: its sentences repeat
// the marks of what they were made from. In a review it finds nothing.
func Distil(request fakeopenai.Request) fakeopenai.Answer {
	switch {
	case Merging(request):
		return JSON(map[string]any{"points": Merge(request)})
	case len(Shown(request)) > 0:
		return JSON(map[string]any{"threads": Judge(request)})
	}
	return fakeopenai.Review("Nothing to add.")
}

// Judge returns the entries of Distil's answer on some threads.
func Judge(request fakeopenai.Request) (verdicts []map[string]any) {
	for i, text := range Shown(request) {
		verdict := map[string]any{"n": i + 1, "kind": "one-off", "outcome": "unknown", "lesson": ""}
		for _, p := range Points {
			if strings.Contains(text, p.Right) {
				verdict["kind"], verdict["lesson"] = "lesson", p.sentence(text)
			}
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

// Merge returns the entries of Distil's answer on some lessons.
func Merge(request fakeopenai.Request) []map[string]any {
	points := []map[string]any{}
	for _, p := range Points {
		var ids []string
		var said string
		for _, line := range lesson.FindAllStringSubmatch(request.Said("user"), -1) {
			if strings.Contains(line[2], p.Right) {
				ids, said = append(ids, line[1]), said+line[2]
			}
		}
		// The new lessons come last, and a point must have one.
		if len(ids) > 1 && ids[len(ids)-1][0] == 'N' {
			points = append(points, map[string]any{"ids": ids, "text": p.sentence(said), "pattern": p.Pattern(), "unless": ""})
		}
	}
	return points
}

// Pattern is the one that Distil proposes for the point.
func (p Point) Pattern() string { return `= ` + p.Wrong + `\(` }

func (p Point) sentence(from string) string {
	const mostMarks = 16
	marks := Marks(from)
	return fmt.Sprintf("Call %s and never %s (%s).", p.Right, p.Wrong, strings.Join(marks[:min(len(marks), mostMarks)], " "))
}

// JSON is an answer that holds the value.
func JSON(value any) fakeopenai.Answer {
	content, _ := json.Marshal(value) // Tests give it only what can be encoded.
	return fakeopenai.Answer{Content: string(content)}
}
