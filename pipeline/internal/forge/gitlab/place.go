package gitlab

import (
	"context"
	"crypto/sha1"
	"fmt"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

// place finds a finding in the merge request's diff. GitLab wants both names of
// a renamed file, and both numbers of an unchanged line, which only the diff has.
func (c *Client) place(ctx context.Context, name string, pr int, head string, f forge.Inline) (*gitlab.PositionOptions, error) {
	p, err := c.preparedPull(ctx, name, pr)
	if err != nil {
		return nil, err
	}
	if p.Refs.Head != head {
		return nil, forge.ErrNoInline
	}
	// A file that became a link is listed twice.
	var named []change
	err = eachPage(ctx, c, "the diff of "+pullName(name, pr), c.listChanges(name, pr), func(page []change) bool {
		named = slices.DeleteFunc(page, func(file change) bool { return file.NewPath != f.File && scrub.Path(file.NewPath) != f.File })
		return len(named) == 0
	})
	if err != nil {
		return nil, err
	}
	for _, file := range named {
		if file.heldBack() {
			if err := c.rebuild(ctx, name, p.Refs, &file); err != nil {
				return nil, err
			}
		}
		for _, hunk := range file.hunks() {
			if at := file.position(p.Refs, hunk, f); at != nil {
				return at, nil
			}
		}
	}
	return nil, forge.ErrBadAnchor
}

// position is nil unless the hunk has all the finding's lines.
func (f change) position(at refs, hunk diff.Hunk, finding forge.Inline) *gitlab.PositionOptions {
	index := func(number int) int {
		return slices.IndexFunc(hunk.Lines, func(line diff.Line) bool {
			return finding.Removed && line.Old == number || !finding.Removed && line.New == number
		})
	}
	first, last := index(finding.Line), index(max(finding.Line, finding.EndLine))
	if finding.Line <= 0 || first < 0 || last < 0 {
		return nil
	}
	end := f.linePosition(hunk, last)
	position := &gitlab.PositionOptions{
		PositionType: new("text"), BaseSHA: &at.Base, StartSHA: &at.Start, HeadSHA: &at.Head,
		OldPath: &f.OldPath, NewPath: &f.NewPath, OldLine: end.OldLine, NewLine: end.NewLine,
	}
	if first < last {
		position.LineRange = &gitlab.LineRangeOptions{Start: f.linePosition(hunk, first), End: end}
	}
	return position
}

// linePosition names a hunk's line. Its code has both sides' numbers, and on a
// side that lacks the line, that of the line which comes next there.
func (f change) linePosition(hunk diff.Hunk, i int) *gitlab.LinePositionOptions {
	oldLine, newLine := int64(hunk.OldStart), int64(hunk.NewStart)
	for _, above := range hunk.Lines[:i] {
		if above.Op != diff.Added {
			oldLine++
		}
		if above.Op != diff.Removed {
			newLine++
		}
	}
	at := &gitlab.LinePositionOptions{
		LineCode: new(fmt.Sprintf("%x_%d_%d", sha1.Sum([]byte(f.NewPath)), oldLine, newLine)),
		Type:     new("old"), OldLine: &oldLine, NewLine: &newLine,
	}
	switch hunk.Lines[i].Op {
	case diff.Added:
		at.Type, at.OldLine = new("new"), nil
	case diff.Removed:
		at.NewLine = nil
	}
	return at
}
