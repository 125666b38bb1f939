// Package source gathers the files to index, from a working tree or an
// archive, and tells whether a working tree has moved on since.
package source

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/textfile"
	"precedent/pipeline/internal/symbols"
	"precedent/pipeline/internal/team"
	"precedent/store"
)

// The reasons for which a file is skipped.
const (
	Binary     = "binary"
	Oversized  = "oversized"
	NeverSend  = "never_send"
	Link       = "link"
	Unreadable = "unreadable"
	// NotInArchive is a file that the archive left out, and that could not be fetched otherwise.
	NotInArchive = "not_in_archive"
)

const (
	// maxFiles and maxBytes bound a tree; the Linux kernel is a third of either.
	maxFiles = 300_000
	maxBytes = 4 << 30
	maxPath  = 4096
)

// Rules say which files are indexed.
type Rules struct {
	Privacy      config.Privacy
	MaxFileBytes int
}

// Heed adds the never-send files of a tree's own settings. Call it before any file is staged.
func (r *Rules) Heed(settingsFile []byte) error {
	settings, mistakes := team.Parse(settingsFile)
	if settings.SendNothing {
		return fault.New(fault.InputInvalid, "nothing was indexed, as it is unclear which files %s says never to send", team.File).
			WithHint("%s", mistakes[0])
	}
	r.Privacy = settings.Narrow(r.Privacy)
	return nil
}

func (r *Rules) heedFolder(t *tree) error {
	settings, reason := t.read(team.File, r.MaxFileBytes)
	if reason != "" && t.stat(team.File).stamp != 0 {
		return fault.New(fault.InputInvalid, "nothing was indexed, as %s is %s and may name files never to send", team.File, reason).
			WithHint("make it a text file in the folder itself, of at most search.max_file_bytes")
	}
	return r.Heed([]byte(settings))
}

// Revision changes with anything that decides what may be stored of a file.
func (r Rules) Revision() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s %q", scrub.Revision, r.Privacy.Patterns())))
}

// refuse gives the reason not to read a file, or "".
func (r Rules) refuse(path string, size int64) string {
	switch {
	case len(path) > maxPath:
		return Oversized
	case r.Privacy.Withholds(path):
		return NeverSend
	case size > int64(r.MaxFileBytes):
		return Oversized
	}
	return ""
}

// decode returns a file as UTF-8 with "\n" line ends, or false if it is not text.
func decode(path string, raw []byte) (string, bool) {
	const mark = "\uFEFF"
	text := string(raw)
	if hasNUL := bytes.IndexByte(raw, 0) >= 0; hasNUL || !utf8.Valid(raw) {
		wide := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
		if hasNUL && !wide && symbols.Language(path) == "" {
			return "", false
		}
		// Packed data is not source, so none may be unpacked.
		decoded, err := textfile.ReadAll(bytes.NewReader(raw), 0)
		if text = string(decoded); err != nil || !readable(text) {
			return "", false
		}
	}
	text = strings.TrimPrefix(text, mark)
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n"), true
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), true
}

// readable allows the stray control character that old source has.
func readable(text string) bool {
	controls := 0
	for _, r := range text {
		if r < '\t' || '\r' < r && r < ' ' || r == utf8.RuneError {
			controls++
		}
	}
	return controls <= len(text)/100
}

func digestOf(path, text string) store.CodeDigest {
	return store.CodeDigest(new(sha256.Sum256([]byte(scrub.Revision + "\x00" + path + "\x00" + text)))[:])
}

// identify returns a file's digest and size, and its scrubbed content unless
// known says that the digest is stored.
//
// A digest is of scrubbed text, as one of the raw text would let a guess at a
// secret be checked. The two are nearly always equal, so the raw text is tried
// first, and the scrubber runs only on what changed or holds a secret.
func identify(path, text string, known func(store.CodeDigest) bool) (file store.CodeFile, size int) {
	file = store.CodeFile{Path: scrub.Valid(path), Digest: digestOf(path, text)}
	if known(file.Digest) {
		return file, len(text)
	}
	if file.Content = scrub.Clean(text); file.Content.String() != text {
		file.Digest = digestOf(path, file.Content.String())
	}
	return file, file.Content.Len()
}
