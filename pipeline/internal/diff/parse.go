package diff

import (
	"io"
	"math"
	"regexp"
	"strings"
	"sync"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
)

// MaxBytes bounds a diff, once unpacked, and so any one line of it.
const MaxBytes = 64 << 20

// Short lines and empty files cost far more memory than their bytes.
const (
	maxLines = 2_000_000
	maxFiles = 100_000
)

const (
	hintFormat = "pass the output of git diff, git show, git format-patch or diff -u, without --word-diff, --color-words or --stat alone"
	hintCut    = "make the diff again, and pass it on whole and unedited"
	hintSize   = "review a smaller range, or leave generated files out of the diff"
)

// Parse reads a unified diff as git or diff -u writes it, skipping the commit
// messages and mail headers around it. Blank input is an empty diff. Any other
// input without a change in it is an error, so that it cannot pass for clean.
func Parse(r io.Reader) ([]File, error) {
	text, recoded, err := read(r)
	if err != nil {
		return nil, err
	}
	p := parser{rest: text, graph: strings.HasPrefix(text, "* "), recoded: recoded, files: []File{}, oneSided: map[int]string{}, gitOneSided: map[int]string{}}
	for p.advance(); !p.done; {
		if err := p.entry(); err != nil {
			return nil, err
		}
		if len(p.files) > maxFiles {
			return nil, fault.New(fault.InputTooLarge, "the diff has more than %d files", maxFiles).WithHint(hintSize)
		}
	}
	if len(p.files) == 0 && strings.TrimSpace(text) != "" {
		return nil, fault.New(fault.InputInvalid, "the input is not a unified diff").WithHint(hintFormat)
	}
	p.nameOneSided()
	p.followRenames()
	return p.files, nil
}

var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;:]*[mK]") })

func read(r io.Reader) (text string, recoded bool, err error) {
	counted := &io.LimitedReader{R: r, N: math.MaxInt64}
	decoded, err := textfile.NewReader(counted, MaxBytes)
	if err != nil {
		return "", false, err
	}
	all, err := io.ReadAll(io.LimitReader(decoded, MaxBytes+1))
	if err != nil {
		return "", false, err
	}
	if len(all) > MaxBytes {
		return "", false, fault.New(fault.InputTooLarge, "the diff is larger than %d MiB", MaxBytes>>20).WithHint(hintSize)
	}
	// UTF-8 keeps its length as it is decoded, but for a byte-order mark.
	lost := math.MaxInt64 - counted.N - int64(len(all))
	text, recoded = string(all), lost != 0 && lost != 3
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if strings.Count(text, "\n") > maxLines {
		return "", false, fault.New(fault.InputTooLarge, "the diff has more than %d lines", maxLines).WithHint(hintSize)
	}
	// A line of a file follows a marker, so only git's own colour starts a line.
	if strings.HasPrefix(text, "\x1b[") || strings.Contains(text, "\n\x1b[") || strings.HasPrefix(text, "* \x1b[") {
		text = colourCode().ReplaceAllLiteralString(text, "")
	}
	return text, recoded, nil
}

// parser is a cursor over the lines of a diff.
type parser struct {
	line   string // the current line, without its ending
	number int
	rest   string
	done   bool

	graph  bool   // git log --graph draws to the left of every line
	indent int    // the width of that drawing beside the current file
	drawn  string // what it is beside the current line
	mail   bool   // inside a mail's message, which is not indented and may quote a diff

	recoded  bool
	files    []File
	trees    *trees
	oneSided map[int]string // the whole name of each file that a plain diff names on one side only
	// gitOneSided is the same for git, whose names start with a compared folder only if noIndex.
	gitOneSided map[int]string
	noIndex     bool
}

func (p *parser) advance() {
	p.done = p.rest == ""
	p.line, p.rest, _ = strings.Cut(p.rest, "\n")
	// A diff of a CRLF file has two returns after a trip through Windows.
	p.line = strings.TrimRight(p.line, "\r")
	p.drawn = p.line[:min(p.indent, len(p.line))]
	p.line = p.line[len(p.drawn):]
	p.number++
}

func (p *parser) at(prefix string) bool { return strings.HasPrefix(p.line, prefix) }

func (p *parser) invalid(problem, hint string) error {
	return fault.New(fault.InputInvalid, "line %d of the diff: %s", p.number, problem).WithHint("%s", hint)
}

func (p *parser) cutShort() error {
	return fault.New(fault.InputInvalid, "the diff is cut short at line %d", p.number-1).WithHint(hintCut)
}

// entry reads one file's change, or passes one line that is no part of any.
func (p *parser) entry() error {
	if p.graph {
		bare := strings.TrimLeft(p.drawn+p.line, `|/\ `)
		if p.indent = 0; strings.HasPrefix(bare, "diff --") {
			p.indent, p.line = len(p.drawn)+len(p.line)-len(bare), bare
		}
	}
	switch {
	case p.at("diff --git "), p.at("diff --cc "), p.at("diff --combined "):
		p.mail = false
		return p.gitFile()
	case p.at("From ") && strings.HasSuffix(p.line, " Mon Sep 17 00:00:00 2001"):
		p.mail = true
	case p.mail:
	case p.at("--- ") && strings.HasPrefix(p.rest, "+++ "):
		return p.plainFile()
	case p.at("@@ -"):
		return p.invalid("a hunk has no file header before it", hintCut)
	default:
		p.notice()
	}
	p.advance()
	return nil
}

// add keeps a file, and what the diff called its sides.
func (p *parser) add(file File, sides ...string) {
	if file.Path == "" {
		return
	}
	file.Path, file.OldPath, file.Recoded = scrub.Path(file.Path), scrub.Path(file.OldPath), p.recoded
	for _, name := range sides {
		file.addAlias(name)
	}
	p.files = append(p.files, file)
}

// gitFile reads from a "diff --git" line to the end of that file's hunks.
func (p *parser) gitFile() error {
	form, names, _ := strings.Cut(strings.TrimPrefix(p.line, "diff "), " ")
	// Spaces that a paste left at the end; a name that has them has them twice.
	if trimmed := strings.TrimRight(names, " "); !strings.Contains(trimmed, "  ") {
		names = trimmed
	}
	file, promised := p.extendedHeader()
	var from, to string
	switch {
	case p.at("--- "):
		var err error
		if from, to, err = p.body(&file); err != nil {
			return err
		}
	case p.at("Binary files "), p.at("GIT binary patch"):
		file.Binary = true
		p.advance()
	case promised && strings.TrimSpace(p.rest) == "":
		return p.cutShort()
	}
	switch {
	case file.Path != "":
	case form != "--git":
		file.Path = unquote(names)
	case from != "" && to != "" && from != to && belowTop(from) != belowTop(to): // git diff --no-index
		p.noIndex = true
		p.addPlain(file, withoutGitPrefix(from), withoutGitPrefix(to))
		return nil
	case from != "" && to != "":
		file.Path = sharedPath(from, to)
	default:
		file.Path = sharedPath(splitNames(names, from, to))
		p.gitOneSided[len(p.files)] = file.Path
	}
	if file.Path == "" {
		return p.invalid("the file before this line has no name", hintCut)
	}
	p.add(file)
	return nil
}

// extendedHeader reads git's lines about names, modes and objects. promised
// says that they make no sense unless content follows.
func (p *parser) extendedHeader() (file File, promised bool) {
	created, empty, otherChange := false, false, false
	for p.advance(); ; p.advance() {
		switch {
		case p.at("rename from "), p.at("copy from "):
			_, name, _ := strings.Cut(p.line, " from ")
			file.OldPath = unquote(name)
		case p.at("rename to "), p.at("copy to "):
			_, name, _ := strings.Cut(p.line, " to ")
			file.Path, otherChange = unquote(name), true
		case p.at("deleted file mode "):
			file.Deleted, otherChange = true, true
		case p.at("new file mode "):
			created = true
		case p.at("new mode "), p.at("mode "):
			otherChange = true
		case p.at("index "):
			// The empty blob, under SHA-1 and SHA-256.
			empty = strings.Contains(p.line, "..e69d") || strings.Contains(p.line, "..473a")
		case p.at("old mode "), p.at("similarity index "), p.at("dissimilarity index "), p.at("remerge "):
		default:
			return file, !otherChange && (!created || !empty)
		}
	}
}

// plainFile reads a file that has only "---" and "+++" for a header.
func (p *parser) plainFile() error {
	var file File
	from, to, err := p.body(&file)
	if err != nil {
		return err
	}
	if sharedPath(from, to) == "" {
		return p.invalid("the file before this line has no name", hintCut)
	}
	p.addPlain(file, strings.ReplaceAll(from, `\`, "/"), strings.ReplaceAll(to, `\`, "/"))
	return nil
}

// body reads the "---" and "+++" lines and the hunks after them. The name of
// /dev/null is empty.
func (p *parser) body(file *File) (from, to string, err error) {
	for ; p.at("--- "); p.advance() { // a merge can name the file once for each parent
		from, _ = sideName(p.line[len("--- "):])
	}
	if !p.at("+++ ") {
		return "", "", p.cutShort()
	}
	to, absent := sideName(p.line[len("+++ "):])
	p.advance()
	// A merge shows no lines of a deleted file, nor Subversion of one whose properties changed.
	if !p.at("@@") && !file.Deleted && !strings.HasPrefix(p.rest, "Property changes on: ") {
		return "", "", p.cutShort()
	}
	file.Deleted = file.Deleted || to == "" || absent && strings.Contains(p.line, " +0,0 @@")
	for p.at("@@") {
		hunk, err := p.hunk()
		if err != nil {
			return "", "", err
		}
		if len(hunk.Lines) > 0 {
			file.Hunks = append(file.Hunks, hunk)
		}
		if err := p.endOfHunk(); err != nil {
			return "", "", err
		}
	}
	return from, to, nil
}

// endOfHunk refuses changed lines beyond a hunk's count, which would
// otherwise go unreviewed, and passes blank lines.
func (p *parser) endOfHunk() error {
	for strings.TrimSpace(p.line) == "" && !p.done && p.indent == 0 {
		p.advance()
	}
	nextFile := p.at("--- ") && strings.HasPrefix(p.rest, "+++ ")
	endOfMail := strings.TrimSpace(p.line) == "--" || p.at("------")
	switch {
	case nextFile, endOfMail:
	case p.indent > 0: // a graph draws the next commit at another width
	case p.at(" ") && strings.Contains(p.line, " | "): // the next commit's --stat
	case p.at("+"), p.at("-"), p.at(" "), p.line == "~":
		return p.invalid("the hunk has more lines than its header says", hintFormat)
	case p.rest == "" && p.line != "" && strings.HasPrefix("diff --git ", p.line):
		return p.cutShort()
	}
	return nil
}
