package gitea

import (
	"bytes"
	"context"
	"math"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

// PullComments returns all of one pull request's inline comments.
func (c *client) PullComments(ctx context.Context, repo string, pr int) (comments []forge.Comment, _ error) {
	r := codeReader{project: c.on(repo), number: pr, files: map[[2]string][]byte{}}
	notes, err := r.notes(ctx, pr)
	if err != nil {
		return nil, err
	}
	for _, n := range notes {
		comment := forge.Comment{
			ID: idText(n.ID), ThreadID: idText(n.first.ID), PR: pr, Author: author(n.Reviewer),
			URL: scrub.Clean(n.HTMLURL).String(), Path: scrub.Valid(n.Path), CreatedAt: n.Created.UTC(), UpdatedAt: n.Updated.UTC(),
		}
		comment.SetBody(n.Body)
		if comment, err = c.Complete(ctx, repo, comment); err != nil {
			return nil, err
		}
		if n.first == n && !c.site.Withholds(comment.Path) {
			if err := r.addCode(ctx, &comment, n); err != nil {
				return nil, err
			}
		}
		comments = append(comments, comment)
	}
	return comments, nil
}

// Complete adds the author's trust, of which Gitea says nothing beside a comment.
func (c *client) Complete(ctx context.Context, repo string, comment forge.Comment) (_ forge.Comment, err error) {
	if !comment.Author.Bot {
		comment.Author.Trust, err = c.on(repo).trust(ctx, comment.Author.Login)
	}
	return comment, err
}

// codeReader finds the code of one pull request's comments, and asks for nothing twice.
type codeReader struct {
	project
	number int
	pr     *sdk.PullRequest
	files  map[[2]string][]byte // by commit and path
}

// addCode gives a thread's first comment the code that it was about.
//
// Gitea's hunk is right but has only four lines, so the file is read for more. Its commit is
// a guess: a review names the head at which it was submitted, and nothing names the base of
// that time. So the file counts only if it has the hunk's last line in that place.
func (r *codeReader) addCode(ctx context.Context, comment *forge.Comment, n *note) (err error) {
	line := max(n.LineNum, n.OldLineNum)
	if line == 0 || line > math.MaxInt32 {
		return nil
	}
	comment.Line, comment.EndLine = int(line), int(line)
	if r.pr == nil {
		if r.pr, err = r.pull(ctx, r.number); err != nil {
			return err
		}
	}
	commit, otherSide := n.review.CommitID, diff.Removed
	if n.OldLineNum > 0 {
		commit, otherSide = r.pr.MergeBase, diff.Added
	}
	hunk := diff.CommentHunk(n.DiffHunk)
	comment.LeadAdded = forge.LeadAdded(hunk, 1)
	for _, line := range hunk {
		if line.Op != otherSide {
			comment.Code = append(comment.Code, line.Text)
		}
	}
	then, err := r.file(ctx, commit, n.Path)
	if err != nil {
		return err
	}
	lines := linesOf(then)
	text, known := n.lastLine()
	if comment.Line > len(lines) || known && lines[comment.Line-1] != text {
		return nil
	}
	comment.SetCode(then)
	if n.OldLineNum > 0 {
		return nil
	}
	// Gitea's API does not say what is outdated. The line may have moved, so its copies are counted.
	now, err := r.file(ctx, orZero(r.pr.Head).Sha, n.Path)
	comment.Outdated = now != nil && count(linesOf(now), lines[comment.Line-1]) < count(lines, lines[comment.Line-1])
	return err
}

// file is nil if there is none, as after a forced push that Gitea has cleaned up after.
func (r *codeReader) file(ctx context.Context, commit, path string) ([]byte, error) {
	key := [2]string{commit, path}
	if content, read := r.files[key]; read || commit == "" {
		return content, nil
	}
	content, _, err := r.File(ctx, r.repo, commit, path)
	r.files[key] = content
	return content, unlessRefused(err)
}

func linesOf(file []byte) (lines []string) {
	for line := range bytes.Lines(file) {
		lines = append(lines, strings.TrimRight(string(line), "\r\n"))
	}
	return lines
}

func count(lines []string, text string) (n int) {
	for _, line := range lines {
		if line == text {
			n++
		}
	}
	return n
}
