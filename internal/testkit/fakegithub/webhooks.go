package fakegithub

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
)

// Delivery is a webhook as GitHub would send it. Making one changes nothing in
// the repo, and sends nothing: a test chooses whether, when and how often.
type Delivery struct {
	ID    string
	Event string
	Body  []byte
}

// Request returns the delivery as a signed POST.
func (d Delivery) Request(ctx context.Context, url, secret string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Body))
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(d.Body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Delivery", d.ID)
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	return req, nil
}

// PullEvent reports an action, such as "opened" or "synchronize", on a pull request as it stands.
func (r *Repo) PullEvent(action string, pr int) Delivery {
	defer r.server.lock()()
	return r.delivery("pull_request", object{"action": action, "number": pr, "pull_request": r.showPull(r.pulls[pr])})
}

// RetargetEvent reports that a pull request was given another base branch than the one named.
func (r *Repo) RetargetEvent(pr int, from string) Delivery {
	defer r.server.lock()()
	changes := object{"base": object{"ref": object{"from": from}}}
	return r.delivery("pull_request", object{"action": "edited", "changes": changes, "number": pr, "pull_request": r.showPull(r.pulls[pr])})
}

// CommentEvent reports that an inline comment was "created", "edited" or "deleted".
func (r *Repo) CommentEvent(action string, c Comment) Delivery {
	defer r.server.lock()()
	return r.delivery("pull_request_review_comment",
		object{"action": action, "comment": r.showComment(&c), "pull_request": object{"number": c.PR}, "sender": user(c.Author)})
}

// ThreadEvent reports that the thread which a comment begins was "resolved" or "unresolved".
func (r *Repo) ThreadEvent(action string, c Comment) Delivery {
	defer r.server.lock()()
	return r.delivery("pull_request_review_thread",
		object{"action": action, "thread": object{"comments": []any{r.showComment(&c)}}, "pull_request": object{"number": c.PR}})
}

// IssueCommentEvent reports a new comment in a pull request's conversation.
func (r *Repo) IssueCommentEvent(c IssueComment) Delivery {
	defer r.server.lock()()
	issue := object{"number": c.PR, "pull_request": object{"html_url": r.webURL()}}
	return r.delivery("issue_comment", object{"action": "created", "issue": issue, "comment": r.showIssueComment(c), "sender": user(c.Author)})
}

// PushEvent reports a push of a commit to a branch.
func (r *Repo) PushEvent(branch, sha string) Delivery {
	return r.delivery("push", object{"ref": "refs/heads/" + branch, "after": sha})
}

func (r *Repo) delivery(event string, payload object) Delivery {
	payload["repository"] = r.show()
	body, _ := json.Marshal(payload) // it holds only what can be encoded
	return Delivery{ID: rand.Text(), Event: event, Body: body}
}
