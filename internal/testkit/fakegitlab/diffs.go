package fakegitlab

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

type change struct {
	oldPath, newPath, patch string
	added, deleted          bool
}

func (m *pullState) changes() (changes []change) {
	before, after := m.commits[m.base].files, m.commits[m.head].files
	left := maps.Clone(before)
	for path, content := range after {
		oldPath := cmp.Or(m.Renames[path], path)
		was, existed := before[oldPath]
		if delete(left, oldPath); !existed || was != content || oldPath != path {
			changes = append(changes, change{oldPath: oldPath, newPath: path, patch: patch(was, content), added: !existed})
		}
	}
	for path, was := range left {
		changes = append(changes, change{oldPath: path, newPath: path, patch: patch(was, ""), deleted: true})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.newPath, b.newPath) })
	return changes
}

func patch(before, after string) string {
	if before != after && strings.Contains(before+after, "\x00") {
		return "Binary files a/file and b/file differ\n"
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("old", []byte(before), "new", []byte(after))), "+++ new\n")
	return hunks
}

func (m *pullState) listDiffs(w http.ResponseWriter, r *http.Request) {
	if number(r.FormValue("per_page")) > 30 {
		refuse(w, http.StatusInternalServerError, "500 Internal Server Error")
		return
	}
	var items []object
	mode := map[bool]string{false: "100644", true: "0"}
	for _, c := range m.changes() {
		item := object{
			"old_path": c.oldPath, "new_path": c.newPath, "a_mode": mode[c.added], "b_mode": mode[c.deleted], "diff": c.patch,
			"new_file": c.added, "deleted_file": c.deleted, "renamed_file": c.oldPath != c.newPath,
		}
		if len(c.patch) > m.CollapseAbove {
			item["diff"] = ""
		}
		if tooLarge := len(c.patch) > 10*m.CollapseAbove; !m.Old {
			item["collapsed"], item["too_large"] = len(c.patch) > m.CollapseAbove && !tooLarge, tooLarge
		}
		if !m.Unprepared && len(items) < m.MaxFiles {
			items = append(items, item)
		}
	}
	replyPage(w, r, items)
}

// listVersions gives only the latest.
func (m *pullState) listVersions(w http.ResponseWriter, r *http.Request) {
	switch {
	case m.Unprepared:
		replyPage(w, r, nil)
	case len(m.changes()) == 0:
		replyPage(w, r, []object{{"head_commit_sha": m.head, "state": "empty"}})
	default:
		replyPage(w, r, []object{{"head_commit_sha": m.head, "state": "collected"}})
	}
}

// line is a line of a patch. On a side that lacks it, its number is that of the next one there.
type line struct {
	sign     byte
	old, new int
}

// numbers are those by which a position must name the line.
func (l line) numbers() [2]int {
	return map[byte][2]int{'+': {0, l.new}, '-': {l.old, 0}, ' ': {l.old, l.new}}[l.sign]
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)\S* \+(\d+)`)

func linesOf(patch string) (lines []line) {
	var at line
	for text := range strings.Lines(patch) {
		if m := hunkHeader.FindStringSubmatch(text); m != nil {
			at.old, at.new = number(m[1]), number(m[2])
		} else if at.sign = text[0]; strings.Contains("+- ", text[:1]) {
			lines = append(lines, at)
			if at.sign != '+' {
				at.old++
			}
			if at.sign != '-' {
				at.new++
			}
		}
	}
	return lines
}

// follow returns the number that a line has after a change. Line 0 stays as it is.
func follow(before, after string, number int) (moved int, kept bool) {
	moved = number
	for _, l := range linesOf(patch(before, after)) {
		if l.sign != '+' && l.old == number {
			return l.new, l.sign == ' '
		} else if l.sign == ' ' && l.old < number {
			moved = number + l.new - l.old
		}
	}
	return moved, true
}

// Position is a note's place in a diff.
type Position struct {
	Type    string `json:"position_type"`
	Base    string `json:"base_sha"`
	Start   string `json:"start_sha"`
	Head    string `json:"head_sha"`
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldLine int    `json:"old_line,omitempty"`
	NewLine int    `json:"new_line,omitempty"`
	Range   *Range `json:"line_range"`
}

// Range is the lines that were selected.
type Range struct {
	Start RangeEnd `json:"start"`
	End   RangeEnd `json:"end"`
}

// RangeEnd is the first or the last of them.
type RangeEnd struct {
	Code    string `json:"line_code"`
	Type    string `json:"type"`
	OldLine int    `json:"old_line,omitempty"`
	NewLine int    `json:"new_line,omitempty"`
}

func (l line) rangeEnd(path string) RangeEnd {
	kind := map[bool]string{true: "new", false: "old"}[l.sign == '+']
	return RangeEnd{fmt.Sprintf("%x_%d_%d", sha1.Sum([]byte(path)), l.old, l.new), kind, l.numbers()[0], l.numbers()[1]}
}

// accepts reports whether the position names a line of the present diff, exactly.
func (m *pullState) accepts(at Position) bool {
	if at.Type != "text" || at.Base != m.base || at.Start != m.base || at.Head != m.head {
		return false
	}
	return slices.ContainsFunc(m.changes(), func(c change) bool {
		if c.oldPath != at.OldPath || c.newPath != at.NewPath {
			return false
		}
		lines := linesOf(c.patch)
		last := slices.IndexFunc(lines, func(l line) bool { return l.numbers() == [2]int{at.OldLine, at.NewLine} })
		if last < 0 || at.Range == nil {
			return last >= 0
		}
		starts := func(l line) bool { return l.rangeEnd(c.newPath) == at.Range.Start }
		return at.Range.End == lines[last].rangeEnd(c.newPath) && slices.ContainsFunc(lines[:last+1], starts)
	})
}

// position is what GitLab's page would send for the note's lines.
func (m *pullState) position(n Note) *Position {
	at := &Position{Type: "file", Base: m.base, Start: m.base, Head: m.head, OldPath: cmp.Or(m.Renames[n.Path], n.Path), NewPath: n.Path}
	if n.Line == 0 {
		return at
	}
	lines := linesOf(patch(m.commits[m.base].files[at.OldPath], m.commits[m.head].files[n.Path]))
	end := func(number int) RangeEnd {
		side := map[bool]int{true: 0, false: 1}[n.Removed]
		return lines[slices.IndexFunc(lines, func(l line) bool { return l.numbers()[side] == number })].rangeEnd(n.Path)
	}
	at.Range = &Range{end(cmp.Or(n.StartLine, n.Line)), end(n.Line)}
	at.Type, at.OldLine, at.NewLine = "text", at.Range.End.OldLine, at.Range.End.NewLine
	return at
}
