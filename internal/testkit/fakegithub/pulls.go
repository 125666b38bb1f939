package fakegithub

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// GitHub's limits on a pull request's diff.
const (
	maxDiffFiles   = 300
	maxDiffLines   = 20_000
	maxListedFiles = 3000
	maxPatchLines  = 3000
)

// Pull is a pull request.
type Pull struct {
	Number      int
	Title, Body string
	Author      string // "maintainer" if empty
	Head, Base  string // commits
	BaseRef     string // "main" if empty
	Diff        string // as git writes it
	Draft       bool
	Closed      bool
	Merged      bool      // implies Closed
	UpdatedAt   time.Time // now if zero

	mergedAt time.Time
	files    []*gitdiff.File
	// earlier holds the diffs of the heads that it has had, which can still be commented on.
	earlier map[string][]*gitdiff.File
}

// SetPull opens a pull request or replaces it, as a push does. It panics if the diff is malformed.
func (r *Repo) SetPull(pull Pull) {
	defer r.server.lock()()
	var err error
	if pull.files, _, err = gitdiff.Parse(strings.NewReader(pull.Diff)); err != nil {
		panic(err)
	}
	pull.Author, pull.UpdatedAt = cmp.Or(pull.Author, "maintainer"), cmp.Or(pull.UpdatedAt, now())
	pull.Head, pull.Base = cmp.Or(pull.Head, strings.Repeat("a", 40)), cmp.Or(pull.Base, r.head, strings.Repeat("0", 40))
	pull.BaseRef, pull.Closed = cmp.Or(pull.BaseRef, "main"), pull.Closed || pull.Merged
	pull.mergedAt = pull.UpdatedAt
	pull.earlier = map[string][]*gitdiff.File{}
	if old := r.pulls[pull.Number]; old != nil {
		pull.earlier = old.earlier
	}
	pull.earlier[pull.Head] = pull.files
	r.pulls[pull.Number] = &pull
}

// pull returns the pull request that the path names, or answers 404.
func (r *Repo) pull(w http.ResponseWriter, req *http.Request) *Pull {
	number, _ := strconv.Atoi(req.PathValue("pr"))
	if r.pulls[number] == nil {
		refuse(w, http.StatusNotFound, "Not Found")
	}
	return r.pulls[number]
}

func (r *Repo) showPull(pull *Pull) any {
	state := "open"
	if pull.Closed {
		state = "closed"
	}
	var mergedAt *time.Time // lists have no "merged"
	if pull.Merged {
		mergedAt = &pull.mergedAt
	}
	return object{
		"merged_at": mergedAt, "number": pull.Number, "title": pull.Title, "body": pull.Body, "state": state, "draft": pull.Draft,
		"user": user(pull.Author), "author_association": r.association(pull.Author),
		"head": object{"sha": pull.Head}, "base": object{"sha": pull.Base, "ref": pull.BaseRef},
		"html_url": fmt.Sprintf("%s/pull/%d", r.webURL(), pull.Number), "updated_at": pull.UpdatedAt, "changed_files": len(pull.files),
	}
}

func (r *Repo) listPulls(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	pulls := slices.SortedFunc(maps.Values(r.pulls), func(a, b *Pull) int { return b.Number - a.Number })
	if state := query.Get("state"); state != "all" {
		pulls = slices.DeleteFunc(pulls, func(pull *Pull) bool { return pull.Closed != (state == "closed") })
	}
	if query.Get("sort") == "updated" {
		slices.SortStableFunc(pulls, func(a, b *Pull) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
		if query.Get("direction") != "desc" {
			slices.Reverse(pulls)
		}
	}
	replyPage(r.server, w, req, pulls, r.showPull)
}

func (r *Repo) getPull(w http.ResponseWriter, req *http.Request) {
	switch pull := r.pull(w, req); {
	case pull == nil:
	case !strings.HasSuffix(req.Header.Get("Accept"), ".diff"):
		reply(w, http.StatusOK, r.showPull(pull))
	case len(pull.files) > maxDiffFiles || strings.Count(pull.Diff, "\n") > maxDiffLines:
		refuse(w, http.StatusNotAcceptable, "Sorry, the diff exceeded the maximum size.",
			object{"resource": "PullRequest", "field": "diff", "code": "too_large"})
	default:
		_, _ = io.WriteString(w, pull.Diff)
	}
}

// getPullPart serves three paths that http.ServeMux takes to overlap.
func (r *Repo) getPullPart(w http.ResponseWriter, req *http.Request) {
	if req.PathValue("pr") == "comments" {
		r.getComment(w, req.PathValue("part"))
		return
	}
	switch pull, part := r.pull(w, req), req.PathValue("part"); {
	case pull == nil:
	case part == "files":
		replyPage(r.server, w, req, pull.files[:min(len(pull.files), maxListedFiles)], showFile)
	case part == "comments":
		replyPage(r.server, w, req, r.commentsOn(pull.Number), r.showComment)
	default:
		refuse(w, http.StatusNotFound, "Not Found")
	}
}

func showFile(file *gitdiff.File) any {
	shown := object{"filename": pathOf(file), "status": "modified"}
	switch {
	case file.IsNew:
		shown["status"] = "added"
	case file.IsDelete:
		shown["status"] = "removed"
	case file.IsRename:
		shown["status"], shown["previous_filename"] = "renamed", file.OldName
	case file.IsCopy:
		shown["status"], shown["previous_filename"] = "copied", file.OldName
	}
	var (
		patch   strings.Builder
		changes int64
	)
	for _, hunk := range file.TextFragments {
		patch.WriteString(hunk.String())
		changes += hunk.LinesAdded + hunk.LinesDeleted
	}
	shown["changes"] = changes
	if changes > 0 && changes <= maxPatchLines {
		shown["patch"] = strings.TrimSuffix(patch.String(), "\n")
	}
	return shown
}

func pathOf(file *gitdiff.File) string { return cmp.Or(file.NewName, file.OldName) }

// hunkTo returns the diff_hunk of a comment on those lines of one side: their
// hunk, cut short after the last. It is "" unless one hunk holds them all.
func hunkTo(files []*gitdiff.File, path, side string, from, to int) string {
	for _, file := range files {
		if pathOf(file) != path {
			continue
		}
		for _, hunk := range file.TextFragments {
			number, other := int(hunk.NewPosition), gitdiff.OpDelete
			if side == "LEFT" {
				number, other = int(hunk.OldPosition), gitdiff.OpAdd
			}
			if from < number {
				continue
			}
			text := strings.TrimSpace(hunk.Header())
			for _, line := range hunk.Lines {
				text += "\n" + strings.TrimSuffix(line.String(), "\n")
				if line.Op == other {
					continue
				}
				if number == to {
					return text
				}
				number++
			}
		}
	}
	return ""
}
