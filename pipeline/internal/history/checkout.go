package history

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
)

const (
	maxSourceBytes = 16 << 20
	// maxCachedBytes lets results come in any order without a file being scrubbed for each.
	maxCachedBytes = 32 << 20
)

// checkout reads the code that an analyser's results point at. A result may
// name any path, so nothing outside the folder is ever opened.
type checkout struct {
	dir         string
	cache       map[string]source
	cachedBytes int
}

type source struct {
	raw   []byte
	lines []scrub.Text
}

// relative turns a path of the machine that ran the analyser into one of the
// checkout: the longest end of it that is a file here.
func (c *checkout) relative(name string) string {
	if c.dir == "" || !path.IsAbs(name) && !strings.Contains(name, ":/") {
		return name
	}
	for rest, more := name, true; more; {
		if _, rest, more = strings.Cut(rest, "/"); more && c.holds(rest) {
			return rest
		}
	}
	return name
}

// holds refuses links too: one could lead to a file that is never to be sent.
func (c *checkout) holds(name string) bool {
	if c.dir == "" || !filepath.IsLocal(name) {
		return false
	}
	at := c.dir
	var info os.FileInfo
	for part := range strings.SplitSeq(name, "/") {
		var err error
		at = filepath.Join(at, part)
		if info, err = os.Lstat(at); err != nil || info.Mode()&os.ModeSymlink != 0 || part == ".git" {
			return false
		}
	}
	return info.Mode().IsRegular()
}

// quote fills in a finding's code from its lines or, if it has none, from an offset.
func (c *checkout) quote(f *finding.Finding, offset, length int) error {
	src, err := c.load(f.File)
	if err != nil {
		return err
	}
	if f.Line == 0 && offset < len(src.raw) {
		f.Line = 1 + bytes.Count(src.raw[:offset], []byte("\n"))
		f.EndLine = f.Line + bytes.Count(src.raw[offset:offset+min(length-1, len(src.raw)-offset)], []byte("\n"))
	}
	if f.Line == 0 || f.Line > len(src.lines) {
		return fmt.Errorf("%s is too short for the result; check out the commit that was analysed", f.File)
	}
	end := min(f.EndLine, len(src.lines))
	f.QuotedCode = joinCode(src.lines[f.Line-1 : end])
	f.Context = joinCode(src.lines[max(min(f.Line-1, end-contextLines), 0):end])
	return nil
}

func (c *checkout) load(name string) (source, error) {
	if src, ok := c.cache[name]; ok {
		return src, nil
	}
	if !c.holds(name) {
		return source{}, fmt.Errorf("the result has no snippet, and %s is not a file in the checkout; name the folder with --checkout", name)
	}
	raw, err := readSource(c.dir, name)
	if err != nil {
		return source{}, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if c.cachedBytes += len(raw); c.cache == nil || c.cachedBytes > maxCachedBytes {
		c.cache, c.cachedBytes = map[string]source{}, len(raw)
	}
	// Scrubbed whole, as a key that spans lines is not known by one of them.
	c.cache[name] = source{raw, scrub.Clean(textfile.UnixLines(string(raw))).Lines()}
	return c.cache[name], nil
}

func readSource(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return textfile.ReadAll(file, maxSourceBytes)
}
