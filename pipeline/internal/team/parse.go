package team

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/xrash/smetrics"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/forge"
)

const (
	maxFileBytes = 256 << 10
	// maxMistakes keeps a file in some other format from filling the review.
	maxMistakes = 5
)

var (
	topKeys         = []string{"ignore", "never_send", "min_severity", "max_comments", "language", "instructions"}
	instructionKeys = []string{"paths", "text"}
	// languageName takes "Brazilian Portuguese", "pt-BR" and "中文（简体）", and no sentence.
	languageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\pL[\pL\pM\d _()（）-]{0,39}$`) })
)

// Parse returns the settings that are sound, and a line on each mistake with its cause and its mend.
// A mistake quotes no value but a glob, as someone may have put a credential here.
func Parse(content []byte) (Settings, []scrub.Text) {
	decoded, err := textfile.ReadAll(bytes.NewReader(content), 0)
	text := textfile.Settings(string(decoded))
	if err != nil || len(text) > maxFileBytes || strings.ContainsRune(text, 0) {
		return Settings{SendNothing: true}, []scrub.Text{
			scrub.Sprintf("`%s` is not text of at most %d KiB. Save it as UTF-8.", File, maxFileBytes>>10), SentNothing,
		}
	}
	r := reader{seen: map[string]bool{}}
	for _, s := range statements(text) {
		r.read(s)
		r.previous = s
	}
	r.closeInstruction()
	if more := len(r.mistakes) - maxMistakes; more > 0 {
		r.mistakes = append(r.mistakes[:maxMistakes], scrub.Sprintf("`%s` has more mistakes: %d.", File, more))
	}
	if r.SendNothing {
		r.mistakes = append(r.mistakes, SentNothing)
	}
	return r.Settings, r.mistakes
}

type reader struct {
	Settings
	mistakes []scrub.Text
	seen     map[string]bool
	previous statement
	// table is the header above, and open the instruction that it began.
	table string
	open  *draft
}

// draft is an instruction that is still being read.
type draft struct {
	Instruction
	line int
	// flawed is set after a mistake. Without its paths an instruction would hold for every file, so it is dropped.
	flawed bool
}

func (r *reader) note(line int, what scrub.Text) {
	r.mistakes = append(r.mistakes, scrub.Sprintf("`%s` line %d: %s", File, line, what))
}

func (r *reader) read(s statement) {
	switch {
	case s.broken:
		r.readBroken(s)
	case s.header:
		r.closeInstruction()
		if r.table = s.key; s.key == "instructions" {
			r.open = &draft{line: s.line}
		} else {
			r.note(s.line, scrub.Sprintf("there is no section %s. Only `[[instructions]]` has a header, and the other settings stand above it.", quoted(s.key)))
		}
	case meansNeverSend(r.table + "." + s.key):
		r.readNeverSend(s)
	case r.open != nil && !slices.Contains(topKeys, s.key):
		r.readInstruction(s)
	case r.table != "" && r.open == nil:
		r.findNeverSend(s.value) // Its header has been named as the mistake.
	default:
		if r.open != nil {
			r.note(s.line, scrub.Sprintf("%s was used, but belongs above the first `[[instructions]]`. Move it there.", quoted(s.key)))
		}
		r.readSetting(s)
	}
}

func (r *reader) readBroken(s statement) {
	first, _, _ := strings.Cut(s.text, "\n")
	mend := scrub.Const("Write `key = value`, with text in quotes, and close each quote and bracket.")
	switch {
	case strings.ContainsAny(s.text, "“”‘’"):
		mend = scrub.Const("Use straight quotes, not typographic ones.")
	case strings.Contains(s.text, "\u00a0"):
		mend = scrub.Const("Replace the non-breaking space with a plain one.")
	case strings.Contains(first, `\`):
		mend = scrub.Const("Write paths with `/`, and put other text with backslashes in single quotes.")
	case strings.HasPrefix(first, "["):
		mend = scrub.Const("The only header is `[[instructions]]`.")
	}
	r.note(s.line, scrub.Sprintf("this is not valid TOML. %s", mend))
	r.salvage(s)
	if strings.HasPrefix(first, "[") {
		r.closeInstruction()
		r.table = strings.Trim(first, "[] \t") + "?"
	} else if r.open != nil {
		r.open.flawed = true
	}
}

func (r *reader) readSetting(s statement) {
	if r.seen[s.key] && slices.Contains(topKeys, s.key) {
		r.note(s.line, scrub.Sprintf("%s is given twice, and the first was used. Keep one.", quoted(s.key)))
		return
	}
	r.seen[s.key] = true
	text, _ := s.value.(string)
	switch s.key {
	case "ignore":
		r.Ignore, _ = r.globs(s)
	case "min_severity":
		var err error
		if r.MinSeverity, err = finding.ParseSeverity(text); err != nil {
			r.note(s.line, scrub.Const("`min_severity` is no severity. Write \"info\", \"low\", \"medium\", \"high\" or \"critical\"."))
		}
	case "max_comments":
		if n, ok := s.value.(int); ok && 0 <= n && n <= forge.MaxInline {
			r.MaxComments = &n
		} else {
			r.note(s.line, scrub.Sprintf("`max_comments` can only lower the limit. Write a whole number from 0 to %d, without quotes.", forge.MaxInline))
		}
	case "language":
		if text = strings.TrimSpace(text); languageName().MatchString(text) && len(strings.Fields(text)) <= 3 {
			r.Language = scrub.Clean(text)
		} else {
			r.note(s.line, scrub.Const("`language` is not the name of a language. Write one such as \"Japanese\"."))
		}
	case "instructions":
		r.readInlineInstructions(s)
	default:
		r.unknown(s, topKeys)
	}
}

// globs returns the sound globs of a list, and whether all of it was sound.
func (r *reader) globs(s statement) (globs []string, sound bool) {
	list, sound := s.value.([]any)
	if !sound || slices.ContainsFunc(list, func(item any) bool { _, isText := item.(string); return !isText }) {
		r.note(s.line, scrub.Sprintf("%s is not a list of globs. Write one such as `[\"vendor/\", \"*.sql\"]`.", quoted(s.key)))
		return nil, false
	}
	for _, item := range list {
		glob := strings.TrimSpace(item.(string))
		if config.ValidGlob(glob) && !strings.ContainsFunc(glob, isControl) && !windowsPath.MatchString(glob) && !severalGlobs.MatchString(glob) {
			globs = append(globs, glob)
			continue
		}
		sound = false
		r.note(s.line, scrub.Sprintf("%s in %s is not a glob. Write each in its own quotes, as `\"docs/**\"`, with `/` between folders and no `!`.", quoted(glob), quoted(s.key)))
	}
	return globs, sound
}

// windowsPath matches a backslash that is more likely to part folders than to escape a bracket.
var windowsPath = regexp.MustCompile(`\\([^\[\]{}]|$)`)

// severalGlobs matches a comma outside braces.
var severalGlobs = regexp.MustCompile(`^[^{]*,`)

// isControl finds what is left of a backslash in double quotes, as in "src\new".
func isControl(r rune) bool { return r < ' ' }

func (r *reader) readInlineInstructions(s statement) {
	list, _ := s.value.([]any)
	if list == nil || slices.ContainsFunc(list, func(item any) bool { _, isTable := item.([]statement); return !isTable }) {
		r.note(s.line, scrub.Const("`instructions` is not a list of tables. Write `[[instructions]]`, and `paths` and `text` below it."))
		return
	}
	for _, item := range list {
		r.closeInstruction()
		r.open = &draft{line: s.line}
		for _, inner := range item.([]statement) {
			r.readInstruction(inner)
		}
	}
	r.closeInstruction()
}

func (r *reader) readInstruction(s statement) {
	text, isText := s.value.(string)
	switch {
	case s.key == "paths" && r.open.Paths != nil, s.key == "text" && !r.open.Text.IsZero():
		r.note(s.line, scrub.Sprintf("%s is given twice. Begin each instruction with its own `[[instructions]]`.", quoted(s.key)))
	case s.key == "paths":
		var sound bool
		if r.open.Paths, sound = r.globs(s); sound || len(r.open.Paths) > 0 {
			return
		}
	case s.key == "text" && isText:
		r.open.Text = scrub.Clean(text).TrimSpace()
		return
	case s.key == "text":
		r.note(s.line, scrub.Const("`text` is not text. Put it in quotes."))
	default:
		r.unknown(s, instructionKeys)
	}
	r.open.flawed = true
}

func (r *reader) closeInstruction() {
	switch {
	case r.open == nil, r.open.flawed:
	case r.open.Text.IsZero():
		r.note(r.open.line, scrub.Const("this instruction says nothing. Give it a `text`."))
	default:
		r.Instructions = append(r.Instructions, r.open.Instruction)
	}
	r.open = nil
}

func (r *reader) unknown(s statement, known []string) {
	r.findNeverSend(s.value)
	mend := scrub.Sprintf("Use `%s`. Models, servers, keys and ceilings are the operator's to set.", strings.Join(known, "`, `"))
	if i := slices.IndexFunc(known, func(key string) bool { return misspells(s.key, key) }); i >= 0 {
		mend = scrub.Sprintf("Did you mean `%s`?", known[i])
	}
	r.note(s.line, scrub.Sprintf("there is no setting %s. %s", quoted(s.key), mend))
}

func misspells(word, key string) bool {
	const most = 2
	return len(word) <= len(key)+most && smetrics.WagnerFischer(strings.ToLower(word), key, 1, 1, 1) <= most
}

// quoted keeps a name from the file short, on its line and inside its backticks.
func quoted(name string) scrub.Text {
	name = strings.Map(func(r rune) rune {
		if isControl(r) || r == '`' {
			return '?'
		}
		return r
	}, scrub.Clean(name).String())
	return scrub.Sprintf("`%s`", scrub.Shorten(scrub.Clean(name), 60))
}
