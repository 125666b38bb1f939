package forge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// maxBodyLen is GitHub's limit, which is in characters. We count bytes, which are never fewer.
// The other limits are on text before it is escaped, which can grow it fivefold.
const (
	maxBodyLen      = 65536
	maxRationaleLen = 10000
	maxOverviewLen  = 3000
	maxPhraseLen    = 200
	maxPathLen      = 300
	// maxListLen bounds each of the summary's lists but the findings, which get all that is left.
	maxListLen = 7000
)

// inlineBody words one inline comment.
func inlineBody(f Inline, grounds finding.Grounds, dialect Dialect) string {
	body := findingMarker(f.Fingerprint) + "\n" + badge(f.Finding)
	if !f.Title.IsZero() {
		body += ": " + phrase(f.Title, maxPhraseLen)
	}
	body = paragraphs(body, prose(f.Rationale, maxRationaleLen))
	// A suggestion applies to the new file, so removed lines take none.
	// One cut short would break the code, so it goes in whole or not at all.
	if !f.Removed && !f.Suggestion.TrimSpace().IsZero() {
		if with := paragraphs(body, suggestion(f, dialect)); len(with) <= maxBodyLen {
			body = with
		}
	}
	if with := paragraphs(body, groundsOf(f.Finding, grounds)); len(with) <= maxBodyLen {
		body = with
	}
	return body
}

// suggestion is a block that the forge can apply or, where it cannot, one to copy.
func suggestion(f Inline, dialect Dialect) string {
	last, label := max(f.Line, f.EndLine), ""
	if dialect.Suggestion != nil {
		label = dialect.Suggestion(last - f.Line + 1)
	}
	if label != "" {
		return codeBlock(label, f.Suggestion.String())
	}
	block := codeBlock(language(strings.TrimPrefix(path.Ext(f.File), ".")), f.Suggestion.String())
	if last == f.Line {
		return paragraphs(fmt.Sprintf("In place of line %d:", last), block)
	}
	return paragraphs(fmt.Sprintf("In place of lines %d to %d:", f.Line, last), block)
}

func badge(f finding.Finding) string {
	severity := "note"
	if f.Severity.Rank() >= 0 {
		severity = string(f.Severity)
	}
	return fmt.Sprintf("**%s** (%s)", severity, finding.Category(f.Category))
}

// summaryBody words the summary. Inline holds the findings that have a comment of their own.
func summaryBody(head string, s Summary, inline map[string]OwnComment) string {
	top := paragraphs(summaryMarker+"\n### precedent", verdict(head, s), prose(s.Text, maxOverviewLen),
		list("Notes", each(s.Notices, func(notice scrub.Text) string { return "- " + phrase(notice, 2*maxPhraseLen) }), maxListLen))

	unreviewed := slices.Clone(s.NotReviewed)
	slices.SortStableFunc(unreviewed, func(a, b Unreviewed) int { return rank(b.Failed) - rank(a.Failed) })
	bottom := paragraphs(
		list("Not reviewed", each(unreviewed, unreviewedEntry), maxListLen),
		list("Fixed", each(s.Fixed, func(f finding.Finding) string { return "- " + headline(f, "") }), maxListLen),
		refutedList(s.Refuted), groundsApart(s), invitation(s))

	// To make room, shorten every entry before leaving any finding out.
	room := maxBodyLen - len(top) - len(bottom) - len("\n\n\n\n")
	findings := slices.Clone(s.Findings)
	slices.SortStableFunc(findings, finding.Compare)
	var entries []string
	for _, detail := range []int{maxRationaleLen, 1000, 200, 0} {
		entries = each(findings, func(f finding.Finding) string { return findingEntry(f, s.Grounds, inline, detail) })
		if len(strings.Join(entries, "\n")) <= room-listOverhead {
			break
		}
	}
	return paragraphs(top, list("Findings", entries, room), bottom)
}

// invitation tells people what they can say, as nothing else on the pull request does.
func invitation(s Summary) string {
	if !s.Listening || len(s.Findings) == 0 {
		return ""
	}
	return "<sub>Reply to a finding to ask about it, or with `/precedent dismiss REASON` to settle it. `/precedent remember TEXT` makes a rule.</sub>"
}

// verdict says "no findings" only of a review that looked at everything it should have.
func verdict(head string, s Summary) string {
	commit := codeSpan(head[:min(len(head), 7)])
	failed := 0
	for _, file := range s.NotReviewed {
		failed += rank(file.Failed)
	}
	failed = max(failed, s.Unread) // a file that a linter could not check counts in both
	var says []string
	switch {
	case s.Failure != "":
		says = append(says, fmt.Sprintf("**The review of %s failed:** %s.", commit,
			strings.TrimSuffix(phrase(scrub.Clean(s.Failure), 2*maxPhraseLen), ".")))
	case failed > 0:
		says = append(says, fmt.Sprintf("**The review of %s is incomplete:** %s could not be reviewed.", commit, count(failed, "file")))
	case !s.ModelRan:
		says = append(says, fmt.Sprintf("**No model ran** on %s, so this is not a full review.", commit))
	case len(s.NotReviewed) > 0:
		says = append(says, fmt.Sprintf("Reviewed %s, but for %s listed below.", commit, count(len(s.NotReviewed), "file")))
	case len(s.Findings) == 0 && s.Dismissed == 0:
		says = append(says, fmt.Sprintf("Reviewed %s: no findings.", commit))
	default:
		says = append(says, fmt.Sprintf("Reviewed %s.", commit))
	}
	if n := len(s.Findings); n > 0 {
		says = append(says, count(n, "open finding")+".")
	}
	if n := len(s.Fixed); n > 0 {
		says = append(says, count(n, "finding")+" fixed.")
	}
	if s.Dismissed > 0 {
		says = append(says, count(s.Dismissed, "finding")+" dismissed on this pull request.")
	}
	if n := len(s.Refuted); n > 0 {
		says = append(says, count(n, "finding")+" refuted by a second check.")
	}
	return strings.Join(says, " ")
}

// refutedList folds away what verification dropped, so that it can be read but asks for no answer.
func refutedList(refuted []finding.Refuted) string {
	if len(refuted) == 0 {
		return ""
	}
	entries := each(refuted, func(f finding.Refuted) string {
		return fmt.Sprintf("- %s\n  - Claim: %s\n  - Refuted: %s", headline(f.Finding, ""), phrase(f.Rationale, maxGistLen), phrase(f.Reason, 2*maxGistLen))
	})
	return paragraphs(fmt.Sprintf("<details><summary>%s refuted by a second check</summary>", count(len(refuted), "finding")),
		fitting(entries, len(entries), maxListLen), "</details>")
}

// findingEntry gives a finding with no comment of its own up to detail bytes of its reason and code,
// and what it rests on unless room is short.
func findingEntry(f finding.Finding, grounds finding.Grounds, inline map[string]OwnComment, detail int) string {
	comment, posted := inline[f.Fingerprint]
	entry := "- " + headline(f, comment.URL)
	if f.Line == 0 {
		entry += " *(unplaced: no line could be found for it)*"
	}
	if posted || detail == 0 {
		return entry
	}
	var code string
	if !f.QuotedCode.IsZero() {
		code = codeBlock("", scrub.Shorten(f.QuotedCode, min(detail, 1000)).String())
	}
	// Not indented under the item: indenting changes where a code block ends.
	entry = paragraphs(entry, code, prose(f.Rationale, detail))
	if rests := groundsOf(f, grounds); rests != "" && detail == maxRationaleLen {
		// Quoted, or its items would read as findings.
		entry = paragraphs(entry, "> "+strings.ReplaceAll(rests, "\n", "\n> "))
	}
	return entry + "\n"
}

func headline(f finding.Finding, url string) string {
	title := f.Title
	if title.IsZero() {
		title = f.Rationale
	}
	return fmt.Sprintf("%s %s: %s", badge(f), link(place(f.File, f.Line), url), phrase(title, maxPhraseLen))
}

func place(path string, line int) string {
	path = scrub.Shorten(scrub.Clean(path), maxPathLen).String()
	if line > 0 {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return codeSpan(path)
}

func unreviewedEntry(file Unreviewed) string {
	status := "skipped"
	if file.Failed {
		status = "**failed**"
	}
	return fmt.Sprintf("- %s %s: %s", place(file.Path, 0), status, phrase(scrub.Clean(file.Reason), maxPhraseLen))
}

// listOverhead is room for a list's heading and its last line.
const listOverhead = 100

func list(heading string, entries []string, room int) string {
	if len(entries) == 0 {
		return ""
	}
	return paragraphs("#### "+heading, fitting(entries, len(entries), room))
}

// fitting keeps as many whole entries as fit, up to most, and says how many did not.
func fitting(entries []string, most, room int) string {
	kept, used := 0, listOverhead-len("\n")
	for ; kept < min(len(entries), most); kept++ {
		if used += len("\n") + len(entries[kept]); used > room {
			break
		}
	}
	text := strings.TrimSuffix(strings.Join(entries[:kept], "\n"), "\n")
	if kept < len(entries) {
		text = paragraphs(text, fmt.Sprintf("%d more left out for lack of room.", len(entries)-kept))
	}
	return text
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func each[T any](items []T, word func(T) string) []string {
	entries := make([]string, len(items))
	for i, item := range items {
		entries[i] = word(item)
	}
	return entries
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}
