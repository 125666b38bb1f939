package fakegitlab

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

// Delivery is a webhook's request.
type Delivery struct {
	ID   string
	Body []byte
}

// Header is what a webhook with a secret token sends.
func (d Delivery) Header(secret string) http.Header {
	return http.Header{"Content-Type": {"application/json"}, "X-Gitlab-Token": {secret}, "Idempotency-Key": {d.ID}}
}

const hookHost = "gitlab.invalid"

func (p *Project) delivery(kind, by string, event object) Delivery {
	event["object_kind"], event["project"], event["user"] = kind, p.json(hookHost), p.user(by)
	body, _ := json.Marshal(event) // it holds only plain values
	return Delivery{rand.Text(), body}
}

// hookTime is the form that a webhook's times have, unlike the API's.
const hookTime = "2006-01-02 15:04:05 MST"

// PullEvent tells of an action such as "open" or "merge". An "update" is a push.
func (p *Project) PullEvent(action string, iid int) Delivery {
	defer p.lock()()
	m := p.pulls[iid-1]
	subject := object{"id": 7000 + iid, "iid": iid, "action": action, "state": m.state, "updated_at": m.updated.Format(hookTime)}
	if action == "update" {
		subject["oldrev"] = p.commits[m.head].parents[0]
	}
	return p.delivery("merge_request", m.Author, object{"object_attributes": subject, "changes": object{}})
}

// NoteEvent tells of a new note.
func (p *Project) NoteEvent(iid int, id int64) Delivery {
	defer p.lock()()
	n := p.pulls[iid-1].note(id)
	return p.delivery("note", n.Author, object{"merge_request": object{"id": 7000 + iid, "iid": iid}, "object_attributes": object{
		"id": n.ID, "action": "create", "type": orNull(n.kind), "note": n.Body, "noteable_type": "MergeRequest",
		"discussion_id": n.Discussion, "position": n.Position, "internal": n.Internal, "system": n.system,
		"created_at": n.created.Format(hookTime), "url": fmt.Sprintf("%s/-/merge_requests/%d#note_%d", p.url(hookHost), iid, id),
	}})
}

// PushEvent tells of the default branch's head.
func (p *Project) PushEvent() Delivery {
	defer p.lock()()
	return p.delivery("push", Maintainer, object{"ref": "refs/heads/main", "after": p.main})
}
