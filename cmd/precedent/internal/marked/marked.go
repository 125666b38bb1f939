// Package marked keeps one block of ours in a Markdown file of the user's. No byte outside the block ever changes.
package marked

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/markdown"
)

// The markers stand in users' files, so their form never changes. One counts
// only as a whole line outside a code block, so a file may talk about them.
const (
	begin = "<!-- precedent:rules:begin -->"
	end   = "<!-- precedent:rules:end -->"
)

const byteOrderMark = "\ufeff"

// Write puts content between the file's markers, or after its end if it has
// none. It makes a file that is missing, and reports whether anything changed.
func Write(path, content string) (changed bool, err error) {
	old, err := os.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return false, unusable(err)
	}
	text, err := splice(string(old), content)
	switch {
	case err != nil:
		why := fault.From(err)
		return false, fault.New(why.Code, "%s %s", path, why.Message).WithHint("%s; the file is unchanged", why.Hint)
	case text == string(old):
		return false, nil
	case missing:
		return true, unusable(os.WriteFile(path, []byte(text), 0o666))
	}
	return true, unusable(replace(path, text))
}

func unusable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Usage, "%v", err).WithHint("name a file that you may write, in a folder that exists")
}

// replace renames a whole copy over the file, so that a full disk or a kill cannot
// cut the user's own text short. CLAUDE.md is often a link to AGENTS.md, and stays one.
func replace(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	// A rename alone would pass over a file that is read-only.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".precedent-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone unless something failed
	_, err = temp.WriteString(text)
	if err := errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// splice returns the file with the content in its block. Its errors go on from the file's name.
func splice(file, content string) (string, error) {
	if strings.Contains(file, "\x00") || strings.HasPrefix(file, "\xff\xfe") || strings.HasPrefix(file, "\xfe\xff") {
		return "", fault.New(fault.InputInvalid, "is UTF-16, or is not text").WithHint("save it as UTF-8")
	}
	newline := "\n"
	switch crlf := strings.Count(file, "\r\n"); {
	case 2*crlf > strings.Count(file, "\n"):
		newline = "\r\n"
	case strings.Count(file, "\r")-crlf > strings.Count(file, "\n"):
		newline = "\r"
	}
	inner := strings.ReplaceAll("\n"+content+"\n", "\n", newline)
	from, to, err := find(file)
	if err != nil {
		return "", err
	}
	var text string
	if to > 0 {
		text = file[:from] + inner + file[to:]
	} else {
		text = file + gapAfter(file, newline) + begin + newline + inner + end + newline
	}
	// Or each run would add another block.
	if from, to, err := find(text); err != nil || to == 0 || strings.TrimSpace(text[from:to]) != strings.TrimSpace(inner) {
		return "", fault.New(fault.InputInvalid, "would hide the rules in a code block that is never closed").WithHint("close the block")
	}
	return text, nil
}

// gapAfter is what leaves one empty line after the file's own text.
func gapAfter(file, newline string) string {
	switch {
	case strings.TrimPrefix(file, byteOrderMark) == "", strings.HasSuffix(file, newline+newline):
		return ""
	case strings.HasSuffix(file, newline), strings.HasSuffix(file, "\n"):
		return newline
	}
	return newline + newline
}

// find returns the bounds of what lies between the markers' lines, or zeros if there are no markers.
func find(file string) (from, to int, err error) {
	// A lone CR ends a line too. No byte moves, so the bounds hold for the file.
	text := strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(strings.TrimPrefix(file, byteOrderMark))
	prose := map[int]bool{}
	for _, part := range markdown.Split(text) {
		prose[part.First()] = !part.Fenced
	}
	var found []string
	at, number := len(file)-len(text), 0
	for line := range strings.Lines(text) {
		switch marker := strings.TrimRight(line, " \t\r\n"); {
		case !prose[number]:
		case marker == begin:
			from, found = at+len(line), append(found, marker)
		case marker == end:
			to, found = at, append(found, marker)
		}
		at, number = at+len(line), number+1
	}
	if len(found) > 0 && strings.Join(found, "") != begin+end {
		return 0, 0, fault.New(fault.InputInvalid, "has markers that are not one pair").
			WithHint("leave one %s line and after it one %s line, or remove them all", begin, end)
	}
	return from, to, nil
}
