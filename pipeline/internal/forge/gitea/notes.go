package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/pipeline/internal/forge"
)

// note is an inline comment with what Gitea leaves to be worked out.
type note struct {
	*sdk.PullReviewComment
	review *sdk.PullReview
	// first begins the thread, and may be the note itself.
	first *note
}

// place is where a note is. Its line is numbered as it was then, and is below zero on the old side.
type place struct {
	path string
	line int64
}

func (n *note) place() place { return place{n.Path, int64(n.LineNum) - int64(n.OldLineNum)} }

// lastLine returns the line that the note is about, as Gitea saw it.
func (n *note) lastLine() (text string, ok bool) {
	for line := range strings.Lines(n.DiffHunk) {
		if strings.IndexByte(" +-", line[0]) >= 0 {
			text, ok = strings.TrimRight(line[1:], "\r\n"), true
		}
	}
	return text, ok
}

// sameCode reports whether two notes in one place are about the same code, which a push may have replaced.
// On the new side, a note's commit is the one that wrote its line.
func (n *note) sameCode(other *note) bool {
	ours, _ := n.lastLine()
	theirs, _ := other.lastLine()
	return ours == theirs && (n.place().line < 0 || n.CommitID == other.CommitID)
}

// published orders notes by when others could first see them. One that waited in a pending
// review shows when that is submitted, which takes the next comment id for the review's own address.
func (n *note) published() int64 {
	_, anchor, _ := strings.Cut(n.review.HTMLURL, "#issuecomment-")
	submitted, _ := strconv.ParseInt(anchor, 10, 64) // a migrated review may have none
	return max(n.ID, submitted)
}

// thread puts the notes in order, and gives each its thread. That depends only on the
// notes before it, so no later comment or push changes it.
func thread(notes []*note) {
	slices.SortFunc(notes, func(a, b *note) int {
		return cmp.Or(cmp.Compare(a.published(), b.published()), cmp.Compare(a.ID, b.ID))
	})
	earlier := map[place][]*note{}
	for _, n := range notes {
		n.first = n
		if before := n.follows(earlier[n.place()]); before != nil {
			n.first = before.first
		}
		earlier[n.place()] = append(earlier[n.place()], n)
	}
}

// follows returns which of the earlier notes in its place a note replies to, if any.
func (n *note) follows(earlier []*note) *note {
	if forge.IsFinding(n.Body) {
		return nil
	}
	asked, answers := forge.AnswerTo(n.Body)
	for _, fits := range []func(*note) bool{
		func(e *note) bool { return idText(e.ID) == asked },
		// The page's reply box adds to the review that the thread is in.
		func(e *note) bool { return e.review == n.review },
		// The page shows a later review's note on the same code in the same thread.
		n.sameCode,
		// The question has been deleted.
		func(*note) bool { return answers },
	} {
		for _, e := range slices.Backward(earlier) {
			if fits(e) {
				return e
			}
		}
	}
	return nil
}

// notes returns a pull request's inline comments, oldest first. Pending ones are left out:
// we are sent our own, and an admin's token everyone's, but nobody has said them yet.
func (p project) notes(ctx context.Context, pr int) (notes []*note, _ error) {
	reviews, err := p.reviews(ctx, pr)
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.State == sdk.ReviewStatePending {
			continue
		}
		more, err := p.notesOf(ctx, pr, review)
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	thread(notes)
	return notes, nil
}

func (p project) reviews(ctx context.Context, pr int) ([]*sdk.PullReview, error) {
	reviews, resp, err := everyPage(func(r *sdk.PullReview) int64 { return r.ID }, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return p.api.PullRequests.ListPullReviews(ctx, p.owner, p.name, int64(pr), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	return reviews, p.fault(ctx, resp, err, fmt.Sprintf("the reviews on pull request %d", pr))
}

func (p project) notesOf(ctx context.Context, pr int, review *sdk.PullReview) (notes []*note, _ error) {
	if review.CodeCommentsCount == 0 {
		return nil, nil
	}
	comments, resp, err := p.api.PullRequests.ListPullReviewComments(ctx, p.owner, p.name, int64(pr), review.ID)
	if statusOf(resp) == http.StatusNotFound { // it was deleted just now
		return nil, nil
	}
	for _, comment := range comments {
		if comment != nil {
			notes = append(notes, &note{PullReviewComment: comment, review: review})
		}
	}
	return notes, p.fault(ctx, resp, err, fmt.Sprintf("the review comments on pull request %d", pr))
}
