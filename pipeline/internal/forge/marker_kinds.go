package forge

import "strings"

// IsFinding reports whether a comment has the form of a finding of ours, which begins a thread.
func IsFinding(body string) bool { return markedFingerprint(body) != "" }

// AnswerTo returns the id of the comment that a body answers, if it has the form of an answer of ours.
func AnswerTo(body string) (id string, ok bool) {
	rest, ok := strings.CutPrefix(body, answerOpen)
	if !ok {
		return "", false
	}
	id, _, _ = strings.Cut(rest, markerClose)
	return id, true
}

// IsOurs reports whether a comment has the form of any of ours, the summary included.
func IsOurs(body string) bool { return HasMarker(body) || strings.HasPrefix(body, summaryMarker) }
