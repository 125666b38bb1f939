package gitea

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	sdk "gitea.dev/sdk"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

type payload struct {
	Action     string
	Ref, After string
	Repository struct {
		ID            int64
		FullName      string `json:"full_name"`
		DefaultBranch string `json:"default_branch"`
	}
	Changes struct {
		Title, Ref *struct{ From string }
	}
	PullRequest struct {
		Number int
		Title  string
		Draft  bool
	} `json:"pull_request"`
	Issue   struct{ Number int }
	Comment sdk.Comment
}

// ReadDelivery checks a webhook's signature, and reads it.
func ReadDelivery(site forge.Site, secret string, header http.Header, body []byte) (d forge.Delivery, _ error) {
	get := func(name string) string { return cmp.Or(header.Get("X-Gitea-"+name), header.Get("X-Forgejo-"+name)) }
	// A webhook can be set to send a form, and then signs only the JSON in it.
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, _ := url.ParseQuery(string(body)) // what cannot be read fails the signature
		body = []byte(form.Get("payload"))
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if signature, err := hex.DecodeString(get("Signature")); err != nil || !hmac.Equal(signature, mac.Sum(nil)) {
		return d, site.Forged("X-Gitea-Signature")
	}
	d.ID = get("Delivery")
	name := get("Event-Type")
	if name != "push" && !strings.HasPrefix(name, "pull_request") {
		return d, nil
	}
	var sent payload
	if json.Unmarshal(body, &sent) != nil {
		return d, forge.BadDelivery("is not the JSON of a push or a pull request's event")
	}
	e := forge.Event{
		Kind: sent.kind(name), Repo: sent.Repository.FullName, RepoID: repoID(sent.Repository.ID),
		PR: max(sent.PullRequest.Number, sent.Issue.Number),
	}
	if e.Kind == forge.CommentsChanged && sent.Action == "created" {
		// A reply in a thread and a comment in the conversation look alike here.
		// A command goes along, in case it is not among the inline comments.
		said := forge.Comment{ID: idText(sent.Comment.ID), PR: e.PR, Author: author(sent.Comment.Poster), URL: scrub.Clean(sent.Comment.HTMLURL).String()}
		if said.SetBody(sent.Comment.Body); forge.Said(said).Kind != "" {
			e.CommentID, e.Author, e.Comment = said.ID, said.Author, said
		}
	}
	d.Event = e
	return d, nil
}

// kind goes by the X-Gitea-Event-Type. X-Gitea-Event does not tell a comment on a pull request from one on an issue.
func (p payload) kind(name string) forge.EventKind {
	switch name + " " + p.Action {
	case "pull_request opened", "pull_request reopened", "pull_request_sync synchronized":
		return forge.PullChanged
	case "pull_request edited":
		if p.Changes.Ref != nil {
			return forge.PullRetargeted
		}
		if p.madeReady() {
			return forge.PullChanged
		}
	case "pull_request closed":
		return forge.PullClosed
	case "pull_request_review_comment reviewed", "pull_request_review_approved reviewed", "pull_request_review_rejected reviewed":
		return forge.CommentsChanged
	case "pull_request_comment created", "pull_request_comment edited":
		if !forge.IsOurs(p.Comment.Body) {
			return forge.CommentsChanged
		}
	case "pull_request_comment deleted":
		return forge.CommentsChanged
	case "push ":
		if strings.Trim(p.After, "0") != "" && p.Ref == "refs/heads/"+p.Repository.DefaultBranch {
			return forge.BranchPushed
		}
	}
	return ""
}

// madeReady reports whether a title lost the prefix that makes a draft. A server may have
// prefixes of its own, so a title that only lost its beginning counts too.
func (p payload) madeReady() bool {
	if p.Changes.Title == nil || p.PullRequest.Draft {
		return false
	}
	was := strings.ToUpper(p.Changes.Title.From)
	return strings.HasPrefix(was, "WIP:") || strings.HasPrefix(was, "[WIP]") || strings.HasSuffix(was, strings.ToUpper(p.PullRequest.Title))
}
