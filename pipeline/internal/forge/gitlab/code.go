package gitlab

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/markdown"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

// position is a note's place. It follows pushes until its line changes, and then
// stays behind. So its own commits always have the line that the note is about.
type position struct {
	refs
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	// An added line has no OldLine, and a removed one no NewLine. A note on a whole file has neither.
	OldLine int32 `json:"old_line"`
	NewLine int32 `json:"new_line"`
	Range   struct {
		Start, End struct {
			Code string `json:"line_code"`
		}
	} `json:"line_range"`
}

func (p position) removed() bool { return p.NewLine == 0 }

var lineCode = regexp.MustCompile(`^[0-9a-f]+_(\d{1,9})_(\d{1,9})$`)

// line is the note's own, on the side that it is about.
func (p position) line() int { return int(cmp.Or(p.NewLine, p.OldLine)) }

// selected returns the lines that were picked for the note. A range does not follow
// pushes, so these are numbered as they were when it was written.
func (p position) selected() (first, last int) {
	start, end := lineCode.FindStringSubmatch(p.Range.Start.Code), lineCode.FindStringSubmatch(p.Range.End.Code)
	side := 2
	if p.removed() {
		side = 1
	}
	if start == nil || end == nil || number(end[side]) == 0 {
		return p.line(), p.line()
	}
	return min(number(start[side]), number(end[side])), number(end[side])
}

// number reads digits, of which there may be none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// maxSuggestionReach is how many lines a suggestion can replace on each side of its anchor.
const maxSuggestionReach = 100

var suggestionFence = regexp.MustCompile(`suggestion:(?:-(\d{1,9}))?(?:\+(\d{1,9}))?\s*$`)

// reach reads which lines the body's first suggestion replaces, around its anchor.
func reach(body string) (above, below int, suggests bool) {
	for _, part := range markdown.Split(body) {
		if part.Info != "suggestion" {
			continue
		}
		if m := suggestionFence.FindStringSubmatch(strings.Split(body, "\n")[part.First()-1]); m != nil {
			above, below = min(number(m[1]), maxSuggestionReach), min(number(m[2]), maxSuggestionReach)
		}
		return above, below, true
	}
	return 0, 0, false
}

// lines returns those that a thread's first note is about, if its own line has that number.
func (n note) lines(anchor int) (first, last int) {
	if above, below, suggests := reach(n.Body); suggests && !n.Position.removed() {
		return max(anchor-above, 1), anchor + below
	}
	first, last = n.Position.selected()
	return max(anchor-(last-first), 1), anchor
}

// quote is a note that needs its code, and the index of its comment.
type quote struct {
	note
	index int
}

type version struct{ sha, path string }

// addCode reads the files that the notes were made on, as GitLab gives no hunk with a note.
func (c *Client) addCode(ctx context.Context, name string, comments []forge.Comment, quotes []quote) error {
	byFile := map[[2]version][]quote{}
	var files [][2]version
	for _, q := range quotes {
		at := q.Position
		file := [2]version{{at.Base, at.OldPath}, {at.Head, at.NewPath}}
		if byFile[file] = append(byFile[file], q); len(byFile[file]) == 1 {
			files = append(files, file)
		}
	}
	return inParallel(ctx, len(files), func(ctx context.Context, i int) (err error) {
		var sides [2][]byte
		for side, v := range files[i] {
			if sides[side], _, err = c.File(ctx, name, v.sha, v.path); err != nil {
				return err
			}
		}
		hunks := change{OldPath: "file", NewPath: "file", Patch: compare(sides[0], sides[1])}.hunks()
		for _, q := range byFile[files[i]] {
			code, comment := q.code(sides[0], sides[1], hunks), &comments[q.index]
			comment.Code, comment.LeadAdded, comment.EndLine = code.Code, code.LeadAdded, comment.Line+code.EndLine-code.Line
		}
		return nil
	})
}

// code returns a comment with only the note's code, and its lines as they are numbered in these files.
func (n note) code(before, after []byte, hunks []diff.Hunk) (comment forge.Comment) {
	comment.Line, comment.EndLine = n.lines(n.Position.line())
	if n.Position.removed() && len(before) > 0 {
		comment.SetCode(before)
	}
	lines := slices.Collect(strings.Lines(string(after)))
	if n.Position.removed() || n.Position.line() > len(lines) {
		return comment
	}
	comment.EndLine = min(comment.EndLine, len(lines))
	// If applying a suggestion left its anchor as it was, the position has moved on to the mended code.
	if len(n.Suggestions) > 0 && n.Suggestions[0].Applied && n.Suggestions[0].Replaces != "" {
		replaced := slices.Collect(strings.Lines(strings.TrimSuffix(n.Suggestions[0].Replaces, "\n") + "\n"))
		lines = slices.Replace(lines, comment.Line-1, comment.EndLine, replaced...)
		comment.EndLine = comment.Line + len(replaced) - 1
	}
	comment.SetCode([]byte(strings.Join(lines, "")))
	for _, hunk := range hunks {
		if end := slices.IndexFunc(hunk.Lines, func(line diff.Line) bool { return line.New == comment.EndLine }); end >= 0 {
			comment.LeadAdded = forge.LeadAdded(hunk.Lines[:end+1], comment.EndLine-comment.Line+1)
		}
	}
	return comment
}
