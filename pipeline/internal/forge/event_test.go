package forge

import (
	"encoding/json"
	"strings"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
)

func anyRepo(string) bool { return true }

type eventCase struct {
	fakegithub.Delivery
	want EventKind
}

func eventCases() []eventCase {
	repo := fakegithub.New().Repo("Acme/Shop")
	repo.SetPull(fakegithub.Pull{Number: 7})
	comment := repo.AddComment(fakegithub.Comment{PR: 7, Body: "Use cents.\x00", Path: "a\x00.go", DiffHunk: "@@ -1 +1 @@\n+x"})
	said := func(body string) fakegithub.Delivery {
		return repo.IssueCommentEvent(repo.AddIssueComment(7, "maintainer", body))
	}
	raw := func(event, fields string) fakegithub.Delivery {
		return fakegithub.Delivery{Event: event, Body: []byte(`{"repository":{"full_name":"acme/shop","default_branch":"main"},` + fields + `}`)}
	}
	return []eventCase{
		{repo.PullEvent("opened", 7), PullChanged},
		{repo.PullEvent("reopened", 7), PullChanged},
		{repo.PullEvent("ready_for_review", 7), PullChanged},
		{repo.PullEvent("synchronize", 7), PullChanged},
		{repo.PullEvent("closed", 7), ThreadsChanged},
		{repo.PullEvent("labeled", 7), ""},
		{repo.CommentEvent("created", comment), CommentWritten},
		{repo.CommentEvent("edited", comment), CommentWritten},
		{repo.CommentEvent("created", fakegithub.Comment{ID: 1, PR: 7, Body: findingMarker("abc")}), ""},
		{repo.CommentEvent("deleted", comment), CommentDeleted},
		{repo.ThreadEvent("resolved", comment), ThreadsChanged},
		{repo.ThreadEvent("unresolved", comment), ThreadsChanged},
		{repo.PushEvent("main", head), BranchPushed},
		{repo.PushEvent("topic", head), ""},
		{raw("push", `"ref":"refs/tags/main"`), ""},
		{raw("push", `"ref":"refs/heads/main","deleted":true`), ""},
		{said("/precedent review"), ReviewAsked},
		{said("\r\n /Precedent  review, please\r\nI pushed a fix."), ReviewAsked},
		{said("> /precedent review"), ""},
		{said("Try /precedent review"), ""},
		{said("/precedent reviewed it"), ""},
		{raw("issue_comment", `"action":"created","issue":{"number":7},"comment":{"id":1,"user":{},"body":"/precedent review"}`), ""},
		{raw("ping", `"zen":"Keep it simple."`), ""},
	}
}

func TestEventsAreToldApart(t *testing.T) {
	t.Parallel()
	for _, test := range eventCases() {
		got, ok, err := ParseEvent(test.Event, test.Body, anyRepo)
		if err != nil || got.Kind != test.want || ok != (test.want != "") || ok && got.Repo != shop {
			t.Errorf("%s %s: got %+v, %t, %v; want %q", test.Event, test.Body, got, ok, err, test.want)
		}
	}
}

func TestABadDeliveryIsRefused(t *testing.T) {
	t.Parallel()
	const start = `{"action":"created","repository":{"full_name":"acme/shop"}`
	for _, body := range []string{
		"", "payload=%7B%7D", "[]", `{"action":"created"}`, `{"action":"created","repository":{"full_name":"../.."}}`,
		start + `}`, start + `,"pull_request":{"number":7}}`, start + `,"pull_request":{"number":9999999999},"comment":{"id":1}}`,
	} {
		_, _, err := ParseEvent("pull_request_review_comment", []byte(body), anyRepo)
		wantFault(t, err, fault.InputInvalid, false)
	}
	_, _, err := ParseEvent("push", make([]byte, MaxEventBytes+1), anyRepo)
	wantFault(t, err, fault.InputTooLarge, false)
}

func FuzzParseEvent(f *testing.F) {
	for _, test := range eventCases() {
		f.Add(test.Event, test.Body)
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		event, ok, err := ParseEvent(name, body, anyRepo)
		if err != nil && (ok || !fault.Is(err, fault.InputInvalid)) {
			t.Fatalf("got %t and error %v", ok, err)
		}
		// Postgres refuses a NUL in JSON.
		stored, err := json.Marshal(event)
		if err != nil || strings.Contains(strings.ReplaceAll(string(stored), `\\`, ""), `\u0000`) {
			t.Errorf("cannot store %s: %v", stored, err)
		}
	})
}
