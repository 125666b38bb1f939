package judge

import (
	"regexp"
	"strings"
	"sync"

	"precedent/internal/markdown"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// comment is the text of a thread's first comment, taken apart.
type comment struct {
	prose, opening string
	words          int
	hasCode        bool
	suggests       bool
	suggestion     string
}

const (
	// maxCommentBytes is as far into a comment as it is read.
	maxCommentBytes = 4000
	openingWords    = 30
)

func readComment(t *store.Thread) comment {
	c := comment{suggests: !t.SuggestedPatch.IsZero(), suggestion: t.SuggestedPatch.String()}
	blocks, prose := markdown.Read(t.Rationale.Truncate(maxCommentBytes))
	for _, block := range blocks {
		if block.Info == "suggestion" && !c.suggests {
			c.suggests, c.suggestion = true, block.Code.String()
		}
	}
	c.hasCode = len(blocks) > 0 || c.suggests
	if !t.Title.IsZero() {
		prose = scrub.Sprintf("%s.\n%s", t.Title, prose)
	}
	words := ownWords(prose.String())
	c.prose, c.words = strings.Join(words, " "), len(words)
	c.opening = apostrophes.Replace(strings.Join(words[:min(len(words), openingWords)], " "))
	return c
}

var apostrophes = strings.NewReplacer("'", "", "’", "")

var markup = sync.OnceValue(func() (m struct{ link, struck, label, heading, bold, commit *regexp.Regexp }) {
	m.link = regexp.MustCompile(`!\[[^\]\n]*\]\([^)\s]*\)|\[([^\]\n]*)\]\([^)\s]*\)`)
	m.struck = regexp.MustCompile(`(?s)~~[^~]*~~|<!--.*?-->|<summary>.*?</summary>|</?(details|sub|sup|br|p|b|i|em|strong|img|a|div)( [^<>]*)?/?>`)
	m.label = regexp.MustCompile(`^((_(:\w+:|[^\x00-\x7f])[^_\n]{1,40}_|\**\[[\w -]{1,20}\]\**:?)[\s|]*)+`)
	m.heading = regexp.MustCompile(`(?m)^(?:#{1,4} (.*[^.:?!\s])|\*\*(.*[^.:?!])\*\*)\s*$`)
	m.bold = regexp.MustCompile(`(^|\s)\*\*([^*\s][^*\n]*)\*\*`)
	m.commit = regexp.MustCompile(`^(?i:in )(commit )?("[^"]*"\s*)?(\(?(https?://\S+|[0-9a-f]{7,40})\)?)?:`)
	return m
})

// ownWords leaves out quotations, struck-out text, addresses, mentions, the names
// of commits, and the labels and folded appendices that review tools put on every comment.
func ownWords(text string) (words []string) {
	m := markup()
	text = strings.TrimSpace(text)
	text = text[len(m.label.FindString(text)):]
	if at := strings.Index(text, "<details"); at > 0 {
		text = text[:at]
	}
	if strings.Contains(text, "**") || strings.Contains(text, "# ") {
		text = m.bold.ReplaceAllString(m.heading.ReplaceAllString(text, "$1$2."), "$1$2")
	}
	if strings.Contains(text, "](") {
		text = m.link.ReplaceAllString(text, "$1")
	}
	if strings.ContainsAny(text, "~<") {
		text = m.struck.ReplaceAllString(text, "")
	}
	text = strings.TrimSpace(text)
	text = text[len(m.commit.FindString(text)):]
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), ">") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			if !strings.Contains(word, "://") && word[0] != '@' && !isCommit(word) {
				words = append(words, word)
			}
		}
	}
	return words
}

func isCommit(word string) bool {
	word = strings.Trim(word, "():,.")
	return len(word) >= 7 && strings.Trim(word, "0123456789abcdef") == "" && strings.ContainsAny(word, "0123456789")
}

// Named returns the names that prose writes as code: those between backticks,
// and those of several words, such as maxRetries.
func Named(prose string) (names []string) {
	quoted := false
	for t := range lexical.Scan(prose) {
		switch {
		case t.Text == "`":
			quoted = !quoted
		case t.Kind == lexical.Name && (quoted || isCompound(t.Text)):
			names = append(names, t.Text)
		}
	}
	return names
}

func isCompound(name string) bool {
	var words [8]string
	for _, c := range []byte(name[1:]) {
		if c == '_' || 'A' <= c && c <= 'Z' {
			return len(lexical.AppendSplit(words[:0], name)) > 1
		}
	}
	return false
}
