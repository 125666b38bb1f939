package history

import (
	"cmp"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
	"precedent/pipeline/internal/jsonscan"
	"precedent/store"
)

// githubComment reads one review comment of a file that was saved from GitHub's API.
func (o Options) githubComment(raw []byte) Record {
	var c github.ReviewComment
	if err := jsonscan.Unmarshal(raw, &c); err != nil {
		return badValue(err)
	}
	// A data frame may have rewritten the dates.
	r := o.Comment(c.Decode(exactTime))
	if r.ThreadID != "" {
		r.Repo, _ = o.Sites.OfAddress(cmp.Or(c.PullURL, c.HTMLURL, c.URL))
	}
	return r
}

// Comment turns a forge's comment into a record. Comments from a file, a
// backfill and a webhook all come through here, and so give the same findings.
func (o Options) Comment(c forge.Comment) Record {
	if why := c.Unreadable; why != nil && why.Code == fault.InputTooLarge {
		return badRow(TooLarge, "%s", why)
	} else if why != nil {
		return badRow(Invalid, "%s", why)
	}
	// Our answers must decide no outcome, whoever's token posted them. A command is no
	// review comment, though a dismissal belongs to its thread.
	verb, _, isCommand := forge.Command(c.Body)
	if c.Marked && c.IsReply() || isCommand && (verb != forge.VerbDismiss || !c.Author.Obeyed || !c.IsReply()) {
		return Record{}
	}
	if o.SkipStrangers {
		// These counts do not say who reacted.
		c.ThumbsUp, c.ThumbsDown = 0, 0
	}
	r := Record{ThreadID: c.ThreadID}
	switch {
	case o.SkipBots && c.Author.Bot:
		r.Skip = Bot
	case o.SkipStrangers && c.Author.Trust == forge.Stranger:
		r.Skip = Stranger
	case o.Withholds(filePath(c.Path)):
		r.Skip = NeverSend
	case c.IsReply():
		r.Reply = &store.Reply{UpdatedAt: c.UpdatedAt, Reply: finding.Reply{
			SourceID: c.ID, ThreadID: c.ThreadID, Author: login(c.Author.Login), Body: c.Body, CreatedAt: c.CreatedAt,
		}}
	default:
		r = o.opened(thread(c))
	}
	if c.IsReply() && r.Skip != "" {
		// Results are counted by thread, and a skipped reply says nothing of its thread.
		return Record{}
	}
	r.Revisable = true
	return r
}

// Comments is Comment for each of the comments.
func (o Options) Comments(comments []forge.Comment) []Record {
	records := make([]Record, len(comments))
	for i, c := range comments {
		records[i] = o.Comment(c)
	}
	return records
}

func login(s string) string {
	return scrub.Clean(strings.TrimLeft(strings.TrimSpace(s), "@ ")).String()
}

func thread(c forge.Comment) store.Thread {
	t := store.Thread{UpdatedAt: c.UpdatedAt}
	t.SourceID, t.PR, t.URL, t.CreatedAt = c.ID, c.PR, c.URL, c.CreatedAt
	t.Author, t.Rationale, t.SuggestedPatch = login(c.Author.Login), c.Body, suggestion(c.Body)
	t.File, t.Line, t.EndLine = filePath(c.Path), c.Line, c.EndLine
	t.QuotedCode, t.Context = quote(c.Code, c.EndLine-c.Line+1)
	t.Trailing, t.LeadAdded = trailing(c.Code), c.LeadAdded
	t.Outdated, t.ThumbsUp, t.ThumbsDown = c.Outdated, c.ThumbsUp, c.ThumbsDown
	return t
}

// quote returns the last span lines, which a comment is about, and the lines
// that lead up to them. It counts from the end because a forge's line numbers
// are often those of another commit than the code's.
func quote(lines []scrub.Text, span int) (quoted, context scrub.Text) {
	last := func(n int) scrub.Text { return joinCode(lines[max(len(lines)-n, 0):]) }
	if span == 1 {
		span = quotedLines
	}
	for span < contextLines && last(span).IsZero() {
		span += quotedLines
	}
	return last(span), last(max(span, contextLines))
}

// trailing returns the white space at the end of the code, which may be what a comment is about.
func trailing(lines []scrub.Text) string {
	code := scrub.Join(lines[max(len(lines)-quotedLines, 0):], "\n").String()
	end := code[len(strings.TrimRight(code, " \t\n")):]
	return end[:min(len(end), maxTrailingBytes)]
}

// suggestion returns the content of a comment's first suggestion block.
func suggestion(body scrub.Text) scrub.Text {
	blocks, _ := markdown.Read(body)
	for _, block := range blocks {
		if block.Info == "suggestion" {
			return joinCode(block.Code.Lines())
		}
	}
	return scrub.Text{}
}
