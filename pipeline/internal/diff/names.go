package diff

import (
	"cmp"
	"strconv"
	"strings"
)

// unquote undoes git's C-style quoting, in which octal escapes are bytes.
func unquote(name string) string {
	if len(name) < 2 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	var out []byte
	for rest := name[1 : len(name)-1]; rest != ""; {
		if rest[0] != '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		c, _, tail, err := strconv.UnquoteChar(rest, '"')
		if err != nil {
			return name
		}
		out, rest = append(out, byte(c)), tail
	}
	return string(out)
}

// sideName reads the name on a "---" or "+++" line, which is empty for /dev/null.
// absent says that the file may not exist on this side: diff -N dates it at the
// epoch, as some build tools date every file, and Subversion says so.
func sideName(field string) (name string, absent bool) {
	name, note, closed := strings.Cut(field, "\t")
	if !closed { // a tab follows any name that has spaces of its own
		name = strings.TrimRight(name, " ")
	}
	if name == "/dev/null" {
		return "", true
	}
	return unquote(name), strings.Contains(note, "1970") || strings.Contains(note, "1969") || strings.Contains(note, "(nonexistent)")
}

// maxSplits bounds the work on a header that is nothing but spaces.
const maxSplits = 256

// splitNames parts the two names of a "diff --git" line. Git does not quote
// spaces, so unless one name is known from elsewhere, the right split is the
// one that gives the same file twice.
func splitNames(names, knownFrom, knownTo string) (from, to string) {
	if rest, ok := strings.CutPrefix(names, knownFrom+" "); ok && knownFrom != "" {
		return knownFrom, unquote(rest)
	}
	if rest, ok := strings.CutSuffix(names, " "+knownTo); ok && knownTo != "" {
		return unquote(rest), knownTo
	}
	if first, err := strconv.QuotedPrefix(names); err == nil && names[0] == '"' {
		return unquote(first), unquote(strings.TrimPrefix(names[len(first):], " "))
	}
	if mid := len(names) / 2; mid > 0 && names[mid] == ' ' && names[:mid] == names[mid+1:] {
		return names[:mid], names[mid+1:]
	}
	for i, tried := 0, 0; i < len(names) && tried < maxSplits; i++ {
		if names[i] != ' ' {
			continue
		}
		tried++
		if from, to = names[:i], names[i+1:]; belowTop(from) == belowTop(to) {
			return from, to
		}
	}
	i := strings.LastIndex(names, " b/")
	if i < 0 {
		i = strings.LastIndexByte(names, ' ')
	}
	return names[:max(i, 0)], unquote(names[i+1:])
}

// sharedPath names the file that from and to are two versions of, without
// the prefixes that tell them apart.
func sharedPath(from, to string) string {
	switch {
	case from == to:
		return strings.TrimPrefix(to, "./")
	case from == "" || to == "":
		return withoutGitPrefix(cmp.Or(to, from))
	case withoutGitPrefix(from) != from && withoutGitPrefix(to) != to:
		return belowTop(to)
	}
	// Two trees, or prefixes of the user's choosing: keep what both end with.
	a, b := strings.Split(from, "/"), strings.Split(to, "/")
	shared := 0
	for shared < min(len(a), len(b)) && a[len(a)-1-shared] == b[len(b)-1-shared] {
		shared++
	}
	if shared == 0 {
		return strings.TrimPrefix(to, "./")
	}
	return strings.Join(b[len(b)-shared:], "/")
}

// withoutGitPrefix drops a/, b/ or one of git's mnemonic prefixes.
func withoutGitPrefix(name string) string {
	if len(name) > 2 && name[1] == '/' && strings.IndexByte("abciow12.", name[0]) >= 0 {
		return name[2:]
	}
	return name
}

func belowTop(name string) string { return name[strings.IndexByte(name, '/')+1:] }
