package forge

import "strings"

// A marker is a comment's first line, which only its author can write: text
// that we quote comes later, and a quoted reply begins with ">". Markers are
// read back by every later version, so their form never changes.
const (
	summaryMarker = "<!-- precedent:summary -->"
	markerOpen    = "<!-- precedent:finding:"
	answerOpen    = "<!-- precedent:answer:"
	markerClose   = " -->"
)

func findingMarker(fingerprint string) string { return markerOpen + fingerprint + markerClose }

// markedFingerprint returns the fingerprint in a body's marker, or "".
func markedFingerprint(body string) string {
	rest, opened := strings.CutPrefix(body, markerOpen)
	fingerprint, _, closed := strings.Cut(rest, markerClose)
	if !opened || !closed || strings.Trim(fingerprint, "0123456789abcdef") != "" {
		return ""
	}
	return fingerprint
}

// answerMarker begins our answer to the comment with that id.
func answerMarker(commentID string) string { return answerOpen + commentID + markerClose }

// HasMarker reports whether a comment has the form of a finding or an answer of ours.
// Anyone can copy the form, so it proves nothing about the author.
func HasMarker(body string) bool { return IsFinding(body) || strings.HasPrefix(body, answerOpen) }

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
