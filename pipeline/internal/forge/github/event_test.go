package github

import (
	"encoding/json"
	"strings"
	"testing"

	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
)

type eventCase struct {
	fakegithub.Delivery
	want forge.EventKind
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
		{repo.PullEvent("opened", 7), forge.PullChanged},
		{repo.PullEvent("reopened", 7), forge.PullChanged},
		{repo.PullEvent("ready_for_review", 7), forge.PullChanged},
		{repo.PullEvent("synchronize", 7), forge.PullChanged},
		{repo.PullEvent("closed", 7), forge.PullClosed},
		{repo.PullEvent("labeled", 7), ""},
		{repo.PullEvent("edited", 7), ""},
		{repo.RetargetEvent(7, "topic"), forge.PullRetargeted},
		{raw("repository", `"action":"renamed","changes":{"repository":{"name":{"from":"store"}}}`), forge.RepoRenamed},
		{raw("repository", `"action":"archived"`), ""},
		{repo.CommentEvent("created", comment), forge.CommentWritten},
		{repo.CommentEvent("edited", comment), forge.CommentWritten},
		{repo.CommentEvent("created", fakegithub.Comment{ID: 1, PR: 7, Body: "<!-- precedent:finding:abc -->"}), ""},
		{repo.CommentEvent("deleted", comment), forge.CommentDeleted},
		{repo.ThreadEvent("resolved", comment), forge.ThreadsChanged},
		{repo.ThreadEvent("unresolved", comment), forge.ThreadsChanged},
		{repo.PushEvent("main", head), forge.BranchPushed},
		{repo.PushEvent("topic", head), ""},
		{raw("push", `"ref":"refs/tags/main"`), ""},
		{raw("push", `"ref":"refs/heads/main","deleted":true`), ""},
		{said("/precedent review"), forge.ReviewAsked},
		{said("\r\n /Precedent  review, please\r\nI pushed a fix."), forge.ReviewAsked},
		{said("> /precedent review"), ""},
		{said("Try /precedent review"), ""},
		{said("/precedent reviewed it"), forge.Addressed},
		{raw("issue_comment", `"action":"created","issue":{"number":7},"comment":{"id":1,"user":{"login":"maintainer"},"body":"/precedent review"}`), ""},
		{raw("ping", `"zen":"Keep it simple."`), ""},
	}
}

func TestEventsAreToldApart(t *testing.T) {
	t.Parallel()
	for _, test := range eventCases() {
		got, ok, err := parse(test.Event, test.Body)
		if err != nil || got.Kind != test.want || ok != (test.want != "") || ok && got.Repo != shop {
			t.Errorf("%s %s: got %+v, %t, %v; want %q", test.Event, test.Body, got, ok, err, test.want)
		}
	}
}

func TestStoredDeliveriesOfEveryVersionDecode(t *testing.T) {
	t.Parallel()
	maintainer, at := forge.Author{Login: "maintainer", Trust: forge.Member}, time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)
	const url = "https://github.example/acme/shop/pull/7#discussion_r51"
	// The keys are what the first release stored.
	for stored, want := range map[string]forge.Event{
		`{"kind":"pull_changed","pr":7}`:                    {Kind: forge.PullChanged, PR: 7},
		`{"kind":"comment_deleted","pr":7,"comment_id":51}`: {Kind: forge.CommentDeleted, PR: 7, CommentID: "51"},
		`{"kind":"review_asked","pr":7,"comment_id":52,"author":"maintainer","association":"MEMBER"}`: {
			Kind: forge.ReviewAsked, PR: 7, CommentID: "52", Author: maintainer,
		},
		`{"kind":"comment_written","pr":7,"comment_id":51,"author":"maintainer","comment":{"id":51,"user":{"login":"maintainer","type":"User"},
			"author_association":"MEMBER","body":"Use cents.","path":"a.go","diff_hunk":"@@ -0,0 +1,1 @@\n+x","subject_type":"line","side":"RIGHT",
			"start_side":"","line":1,"start_line":null,"original_line":1,"original_start_line":null,"position":null,"html_url":"` + url + `",
			"pull_request_url":"https://github.example/api/v3/repos/acme/shop/pulls/7","created_at":"2026-03-01T09:30:00Z","updated_at":"2026-03-01T09:30:00Z"}}`: {
			Kind: forge.CommentWritten, PR: 7, CommentID: "51", Author: maintainer, Comment: forge.Comment{
				ID: "51", ThreadID: "51", PR: 7, URL: url, Author: maintainer, Path: "a.go", Body: scrub.Const("Use cents."),
				Code: []scrub.Text{scrub.Const("x")}, Line: 1, EndLine: 1, CreatedAt: at, UpdatedAt: at,
			},
		},
	} {
		today, err := json.Marshal(want)
		check(t, err)
		for _, form := range []string{stored, string(today)} {
			got, err := StoredEvent([]byte(form))
			if d := cmp.Diff(want, got); d != "" || err != nil {
				t.Errorf("%s: %v\n%s", form, err, d)
			}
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
		_, _, err := parse("pull_request_review_comment", []byte(body))
		wantFault(t, err, fault.InputInvalid, false)
	}
	_, _, err := parse("push", make([]byte, MaxEventBytes+1))
	wantFault(t, err, fault.InputTooLarge, false)
}

func FuzzParseEvent(f *testing.F) {
	for _, test := range eventCases() {
		f.Add(test.Event, test.Body)
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		event, ok, err := parse(name, body)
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

// parse reads a delivery as far as the pipeline does before it stores one.
func parse(name string, body []byte) (forge.Event, bool, error) {
	event, err := ParseEvent(name, body)
	if err == nil && event.Kind != "" {
		event, err = event.On("")
		return event, err == nil, err
	}
	return forge.Event{}, false, err
}
