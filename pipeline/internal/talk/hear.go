// Package talk answers people on a pull request: their questions about our
// findings, and their commands. It words each answer, and the caller posts it.
package talk

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

// fresh is how long a comment is worth an answer. It must stay shorter than the
// store remembers a delivery's key, which is what keeps a comment from being heard twice.
const fresh = 3 * 24 * time.Hour

// Addressed picks the inline comments that may want an answer: commands from people
// who may give them, and questions under a finding of ours. Nothing that a bot wrote,
// or that carries our marker, is ever among them.
func Addressed(ctx context.Context, tx *store.Tx, comments []forge.Comment, withholds func(string) bool) ([]forge.Comment, error) {
	var threadIDs []string
	comments = slices.DeleteFunc(slices.Clone(comments), func(c forge.Comment) bool {
		if c.Marked || c.Author.Bot || time.Since(c.CreatedAt) > fresh || withholds(c.Path) {
			return true
		}
		if _, _, isCommand := forge.Command(c.Body); isCommand {
			return !c.Author.Obeyed
		}
		threadIDs = append(threadIDs, c.ThreadID)
		return !c.IsReply() || !asks(c.Body)
	})
	if len(comments) == 0 {
		return nil, nil
	}
	threads, err := tx.Threads(ctx, threadIDs)
	return slices.DeleteFunc(comments, func(c forge.Comment) bool { return !c.Author.Obeyed && !threads[c.ThreadID].Own }), err
}

var (
	// notOwnWords are quoted lines, code spans and addresses.
	notOwnWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?m)^\\s*>.*$|`[^`\n]*`|\\w+://\\S*[^\\s?]") })
	asking      = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[?？؟]|^\s*(why|how (do|does|is|can|could|would|should)|what (do|does|is|would|should)|(can|could) you|(please )?(explain|elaborate))\b`)
	})
)

// asks reports whether a reply holds a question of its own.
func asks(body scrub.Text) bool {
	_, prose := markdown.Read(body)
	return asking().MatchString(notOwnWords().ReplaceAllString(prose.String(), ""))
}
