package forge

import "strings"

// A marker is a comment's first line, which only its author can write: text
// that we quote comes later, and a quoted reply begins with ">". Markers are
// read back by every later version, so their form never changes.
const (
	summaryMarker = "<!-- precedent:summary -->"
	markerOpen    = "<!-- precedent:finding:"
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

// HasMarker reports whether a comment has the form of a finding of ours. Anyone
// can copy the form, so it proves nothing about the author.
func HasMarker(body string) bool { return markedFingerprint(body) != "" }

// WithoutMarker drops the marker from a comment that has the form of a finding of ours.
func WithoutMarker(body string) string {
	if HasMarker(body) {
		_, body, _ = strings.Cut(body, markerClose)
	}
	return body
}
