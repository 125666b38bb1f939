package github

import (
	"bytes"
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// MaxEventBytes is the largest payload that GitHub sends.
const MaxEventBytes = 25 << 20

type payload struct {
	Action     string
	Ref        string
	Deleted    bool
	Repository struct {
		ID            int64
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	Changes struct {
		Base       *struct{}
		Repository struct{ Name struct{ From string } }
		Owner      struct {
			From struct{ User, Organization actor }
		}
	}
	PullRequest struct{ Number int } `json:"pull_request"`
	Issue       struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment ReviewComment
}

var eventNames = []string{"pull_request", "issue_comment", "pull_request_review_comment", "pull_request_review_thread", "push", "repository"}

// ParseEvent reads a delivery, given its X-GitHub-Event header. The event has
// no Kind if it asks nothing of us.
func ParseEvent(name string, body []byte) (forge.Event, error) {
	if len(body) > MaxEventBytes {
		return forge.Event{}, fault.New(fault.InputTooLarge, "the delivery is larger than %d MiB", MaxEventBytes>>20)
	}
	if !slices.Contains(eventNames, name) {
		return forge.Event{}, nil
	}
	var sent payload
	if json.Unmarshal(body, &sent) != nil {
		return forge.Event{}, forge.BadDelivery("is not the JSON of a " + name + " event")
	}
	event := forge.Event{Kind: sent.kind(name), PR: max(sent.PullRequest.Number, sent.Issue.Number)}
	var err error
	switch event.Kind {
	case forge.RepoRenamed:
		owner, base := repo.Split(sent.Repository.FullName)
		from := sent.Changes.Owner.From
		event.FormerName = cmp.Or(from.Organization.Login, from.User.Login, owner) + "/" + cmp.Or(sent.Changes.Repository.Name.From, base)
	case forge.Addressed:
		said := forge.Comment{ID: sent.Comment.ID.String(), PR: event.PR, Author: sent.Comment.author(), URL: scrub.Clean(sent.Comment.HTMLURL).String()}
		said.SetBody(sent.Comment.Body)
		if event = forge.Said(said); event.Kind != "" && sent.Comment.ID == 0 {
			err = forge.BadDelivery("names no comment")
		}
	case forge.CommentWritten, forge.CommentDeleted:
		err = addComment(&event, sent.Comment)
	}
	event.Repo, event.RepoID = sent.Repository.FullName, repoID(sent.Repository.ID)
	return event, err
}

// ReadDelivery checks a webhook's signature, and reads it.
func ReadDelivery(site forge.Site, secret string, header http.Header, body []byte) (d forge.Delivery, err error) {
	const signature = "X-Hub-Signature-256"
	if !strings.HasPrefix(header.Get(signature), "sha256=") || github.ValidateSignature(header.Get(signature), body, []byte(secret)) != nil {
		return d, site.Forged(signature)
	}
	// A new webhook sends a form by default, and curl labels JSON as one unless it is told otherwise.
	media, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if media == "application/x-www-form-urlencoded" && !bytes.HasPrefix(body, []byte("{")) {
		form, err := url.ParseQuery(string(body))
		if err != nil || !form.Has("payload") {
			return d, fault.New(fault.InputInvalid, "the form has no readable payload field")
		}
		body = []byte(form.Get("payload"))
	}
	d.ID = header.Get("X-GitHub-Delivery")
	d.Event, err = ParseEvent(header.Get("X-GitHub-Event"), body)
	return d, err
}

func (p payload) kind(name string) forge.EventKind {
	switch name + " " + p.Action {
	case "pull_request opened", "pull_request reopened", "pull_request ready_for_review", "pull_request synchronize":
		return forge.PullChanged
	case "pull_request edited":
		if p.Changes.Base != nil {
			return forge.PullRetargeted
		}
	case "repository renamed", "repository transferred":
		return forge.RepoRenamed
	case "pull_request closed":
		return forge.PullClosed
	case "pull_request_review_thread resolved", "pull_request_review_thread unresolved":
		return forge.ThreadsChanged
	case "pull_request_review_comment created", "pull_request_review_comment edited":
		if !forge.HasMarker(p.Comment.Body) { // a review remembers its own findings, and our answers are not remembered
			return forge.CommentWritten
		}
	case "pull_request_review_comment deleted":
		return forge.CommentDeleted
	case "issue_comment created":
		if p.Issue.PullRequest != nil {
			return forge.Addressed
		}
	case "push ":
		if !p.Deleted && p.Ref == "refs/heads/"+p.Repository.DefaultBranch {
			return forge.BranchPushed
		}
	}
	return ""
}

// addComment copies into the event as much of the comment as its kind needs.
func addComment(e *forge.Event, c ReviewComment) error {
	if c.ID == 0 {
		return forge.BadDelivery("names no comment")
	}
	e.CommentID = c.ID.String()
	if e.Kind == forge.CommentDeleted {
		return nil
	}
	e.Author = c.author()
	if e.Kind == forge.ReviewAsked {
		return nil
	}
	e.Comment = c.Decode(apiTime)
	// Thumbs are read from the thread afresh, as a delivery's may be out of date.
	e.Comment.ThumbsUp, e.Comment.ThumbsDown = 0, 0
	if why := e.Comment.Unreadable; why != nil && why.Code == fault.InputInvalid {
		return forge.BadDelivery("has a date that cannot be read")
	}
	return nil
}

// StoredEvent decodes a waiting delivery. The first release stored a comment
// in GitHub's own form, which shows in a comment_id that is a number.
func StoredEvent(stored []byte) (e forge.Event, err error) {
	var first struct {
		Kind                forge.EventKind
		PR                  int
		CommentID           uint64 `json:"comment_id"`
		Author, Association string
		Comment             ReviewComment
	}
	if json.Unmarshal(stored, &first) != nil || first.CommentID == 0 {
		err = json.Unmarshal(stored, &e)
		return e, err
	}
	e = forge.Event{Kind: first.Kind, PR: first.PR}
	first.Comment.ID = whole(first.CommentID)
	if e.Kind == forge.ReviewAsked {
		first.Comment.User.Login, first.Comment.Association = first.Author, first.Association
	}
	err = addComment(&e, first.Comment)
	return e, err
}
