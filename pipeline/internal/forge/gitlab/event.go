package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// ReadDelivery checks that a webhook's request knows the secret, and reads it.
func ReadDelivery(site forge.Site, secret string, header http.Header, body []byte) (d forge.Delivery, err error) {
	if secret == "" || !hasToken(secret, header) && !isSigned(secret, header, body) {
		return d, site.Forged("X-Gitlab-Token or webhook-signature")
	}
	// An older GitLab gives only an id that is shared by the events which one action set off.
	digest := sha256.Sum256(slices.Concat([]byte(header.Get("X-Gitlab-Event-UUID")), body))
	d.ID = cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key"), fmt.Sprintf("%x", digest))
	d.Event, err = parseEvent(body)
	return d, err
}

// hasToken compares digests, so that the time taken does not tell the secret's length either.
func hasToken(secret string, header http.Header) bool {
	want, got := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(header.Get("X-Gitlab-Token")))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

// isSigned checks a delivery that was made with a signing token. The signature covers the id,
// so a replay counts as a repeat, and no clock need be trusted.
func isSigned(secret string, header http.Header, body []byte) bool {
	encoded, signs := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !signs || err != nil || len(key) == 0 || header.Get("Webhook-Id") == "" {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."))
	mac.Write(body)
	want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(got string) bool { return hmac.Equal([]byte(got), want) })
}

type payload struct {
	Type    string `json:"event_type"`
	Project struct {
		ID            int64
		Path          string `json:"path_with_namespace"`
		DefaultBranch string `json:"default_branch"`
	}
	User         user
	MergeRequest struct{ IID int } `json:"merge_request"`
	// Subject is a merge request, a note or a reaction.
	Subject struct {
		ID                            int64
		IID                           int
		Action, Type, Note, Name, URL string
		OldRev                        string
		System, Internal              bool
		NoteOn                        string `json:"noteable_type"`
		AwardOn                       string `json:"awardable_type"`
	} `json:"object_attributes"`
	Changes map[string]struct{ Previous, Current any }

	// These are a push's.
	Ref, After string

	// These are a system hook's, the only kind that tells of a rename.
	ProjectID  int64  `json:"project_id"`
	Path       string `json:"path_with_namespace"`
	FormerPath string `json:"old_path_with_namespace"`
}

var readers = map[string]func(payload) forge.Event{
	"merge_request": payload.pullEvent, "note": payload.noteEvent, "emoji": payload.awardEvent, "push": payload.pushEvent,
	"project_rename": payload.renameEvent, "project_transfer": payload.renameEvent,
}

// parseEvent goes by the body, which a signature covers, and not by X-Gitlab-Event.
func parseEvent(body []byte) (forge.Event, error) {
	var named struct {
		Kind string `json:"object_kind"`
		Name string `json:"event_name"`
	}
	if json.Unmarshal(body, &named) != nil {
		return forge.Event{}, forge.BadDelivery("is not the JSON of an event")
	}
	kind := cmp.Or(named.Kind, named.Name)
	if readers[kind] == nil {
		return forge.Event{}, nil
	}
	var sent payload
	if json.Unmarshal(body, &sent) != nil {
		return forge.Event{}, forge.BadDelivery("is not the JSON of a " + kind + " event")
	}
	event := readers[kind](sent)
	if kind == "note" && event.Kind != "" && sent.Subject.ID <= 0 {
		return forge.Event{}, forge.BadDelivery("names no comment")
	}
	event.Repo, event.RepoID = cmp.Or(sent.Project.Path, sent.Path), id(cmp.Or(sent.Project.ID, sent.ProjectID))
	return event, nil
}

func (p payload) pullEvent() forge.Event {
	event := forge.Event{PR: p.Subject.IID}
	switch p.Subject.Action {
	case "open", "reopen":
		event.Kind = forge.PullChanged
	case "close", "merge":
		event.Kind = forge.PullClosed
	case "update":
		event.Kind = p.updateKind()
	}
	return event
}

func (p payload) updateKind() forge.EventKind {
	_, retargeted := p.Changes["target_branch"]
	switch {
	case retargeted:
		return forge.PullRetargeted
	case p.Subject.OldRev != "" || p.Changes["draft"].Previous == true:
		return forge.PullChanged
	}
	// That the last open thread was resolved comes as an update which changes nothing else.
	for field := range p.Changes {
		if !slices.Contains([]string{"updated_at", "updated_by_id", "blocking_discussions_resolved"}, field) {
			return ""
		}
	}
	return forge.ThreadsChanged
}

func (p payload) noteEvent() forge.Event {
	n := p.Subject
	internal := n.Internal || p.Type == "confidential_note"
	// A review remembers its own findings, and our answers are not remembered.
	if n.NoteOn != "MergeRequest" || n.System || internal || forge.HasMarker(n.Note) {
		return forge.Event{}
	}
	if n.Type == diffNote {
		// It names its discussion, but not that discussion's first note.
		return forge.Event{Kind: forge.CommentsChanged, PR: p.MergeRequest.IID, CommentID: id(n.ID), Author: p.User.author()}
	}
	if n.Action == "update" {
		return forge.Event{}
	}
	said := forge.Comment{ID: id(n.ID), PR: p.MergeRequest.IID, Author: p.User.author(), URL: scrub.Clean(n.URL).String()}
	said.SetBody(n.Note)
	return forge.Said(said)
}

func (p payload) awardEvent() forge.Event {
	if p.Subject.AwardOn != "Note" || p.MergeRequest.IID == 0 || !strings.HasPrefix(p.Subject.Name, "thumbs") {
		return forge.Event{}
	}
	return forge.Event{Kind: forge.ThreadsChanged, PR: p.MergeRequest.IID}
}

func (p payload) pushEvent() forge.Event {
	if deleted := strings.Trim(p.After, "0") == ""; deleted || p.Ref != "refs/heads/"+p.Project.DefaultBranch {
		return forge.Event{}
	}
	return forge.Event{Kind: forge.BranchPushed}
}

func (p payload) renameEvent() forge.Event {
	return forge.Event{Kind: forge.RepoRenamed, FormerName: p.FormerPath}
}
