package gitlab

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func headers(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

func TestADeliveryMustKnowTheSecret(t *testing.T) {
	t.Parallel()
	signing := "whsec_" + base64.StdEncoding.EncodeToString([]byte("key of the test"))
	// Another program worked this out, for id-1, 1700000000 and {}.
	const signature = "v1,XJz8kRTLd92FGimf08yk3w/S5lLbMQBvZJ+Z6cIHZ+c="
	signed := func(id, timestamp, signatures string) http.Header {
		return headers("webhook-id", id, "webhook-timestamp", timestamp, "webhook-signature", signatures)
	}
	for name, c := range map[string]struct {
		secret, body string
		header       http.Header
		genuine      bool
	}{
		"the token":             {"s3cret", "{}", headers("X-Gitlab-Token", "s3cret"), true},
		"part of the token":     {"s3cret", "{}", headers("X-Gitlab-Token", "s3cre"), false},
		"no token":              {"s3cret", "{}", headers(), false},
		"no secret":             {"", "{}", headers(), false},
		"a signature":           {signing, "{}", signed("id-1", "1700000000", signature), true},
		"one of two signatures": {signing, "{}", signed("id-1", "1700000000", "v1,AAAA "+signature), true},
		"another body":          {signing, "{ }", signed("id-1", "1700000000", signature), false},
		"another id":            {signing, "{}", signed("id-2", "1700000000", signature), false},
		"another time":          {signing, "{}", signed("id-1", "1700000001", signature), false},
		"no signature":          {signing, "{}", signed("id-1", "1700000000", ""), false},
	} {
		if _, err := ReadDelivery(forge.Site{}, c.secret, c.header, []byte(c.body)); (err == nil) != c.genuine || err != nil && !fault.Is(err, fault.Unauthorized) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADeliveryKeepsItsIDOnlyWhenItIsSentAgain(t *testing.T) {
	t.Parallel()
	idOf := func(body string, pairs ...string) string {
		d, err := ReadDelivery(forge.Site{}, "s", headers(append(pairs, "X-Gitlab-Token", "s")...), []byte(body))
		forgetest.Check(t, err)
		return d.ID
	}
	wantEqual(t, idOf("{}", "webhook-id", "a", "Idempotency-Key", "b"), "a")
	wantEqual(t, idOf("{}", "Idempotency-Key", "b", "X-Gitlab-Event-UUID", "c"), "b")
	first, again, chained := idOf("{}", "X-Gitlab-Event-UUID", "c"), idOf("{}", "X-Gitlab-Event-UUID", "c"), idOf(`{"a":1}`, "X-Gitlab-Event-UUID", "c")
	if first != again || first == chained {
		t.Errorf("got %s, %s and %s", first, again, chained)
	}
}

func TestEvents(t *testing.T) {
	t.Parallel()
	pull := func(attributes, changes string) string {
		return fmt.Sprintf(`"object_kind":"merge_request","object_attributes":{"id":99,"iid":7,%s},"changes":{%s}`, attributes, changes)
	}
	note := func(attributes string) string {
		return `"object_kind":"note","merge_request":{"iid":7},"object_attributes":{"id":5,"noteable_type":"MergeRequest",` + attributes + "}"
	}
	award := func(name string) string {
		return `"object_kind":"emoji","merge_request":{"iid":7},"object_attributes":{"awardable_type":"Note","name":"` + name + `"}`
	}
	const update = `"action":"update"`
	for fields, want := range map[string]forge.EventKind{
		pull(`"action":"open"`, ""):        forge.PullChanged,
		pull(`"action":"reopen"`, ""):      forge.PullChanged,
		pull(`"action":"merge"`, ""):       forge.PullClosed,
		pull(`"action":"close"`, ""):       forge.PullClosed,
		pull(`"action":"approved"`, ""):    "",
		pull(update+`,"oldrev":"abc"`, ""): forge.PullChanged,

		pull(update, `"draft":{"previous":true,"current":false},"title":{}`): forge.PullChanged,
		pull(update, `"draft":{"previous":false,"current":true}`):            "",
		pull(update, `"target_branch":{"previous":"a","current":"b"}`):       forge.PullRetargeted,
		pull(update, `"labels":{"previous":[],"current":[{"id":1}]}`):        "",
		pull(update, `"updated_at":{"previous":"a","current":"b"}`):          forge.ThreadsChanged,

		note(`"type":"DiffNote","note":"Why?"`):                          forge.CommentsChanged,
		note(`"type":"DiffNote","note":"Why?",` + update):                forge.CommentsChanged,
		note(`"type":"DiffNote","note":"<!-- precedent:answer:1 -->"`):   "",
		note(`"type":null,"note":"Thanks."`):                             "",
		note(`"type":null,"note":"/precedent review"`):                   forge.ReviewAsked,
		note(`"note":"/precedent review",` + update):                     "",
		note(`"note":"/precedent remember The exploit","internal":true`): "",

		`"object_kind":"note","object_attributes":{"id":5,"noteable_type":"Issue","note":"/precedent review"}`: "",

		`"event_type":"confidential_note",` + note(`"note":"/precedent review"`): "",

		award("thumbsdown"): forge.ThreadsChanged,
		award("tada"):       "",

		`"object_kind":"push","ref":"refs/heads/main","after":"0a1"`:  forge.BranchPushed,
		`"object_kind":"push","ref":"refs/heads/main","after":"000"`:  "",
		`"object_kind":"push","ref":"refs/heads/topic","after":"0a1"`: "",
		`"object_kind":"pipeline","object_attributes":[]`:             "",
	} {
		e, err := parseEvent([]byte(`{"user":{"username":"dana"},"project":{"id":3,"path_with_namespace":"a/b/c","default_branch":"main"},` + fields + "}"))
		placed := e.Repo == "a/b/c" && e.RepoID == "3" && (e.PR == 7 || e.Kind == forge.BranchPushed)
		if err != nil || e.Kind != want || want != "" && !placed {
			t.Errorf("%s: got %+v, %v; want %q", fields, e, err, want)
		}
	}

	e, err := parseEvent([]byte(`{"user":{"username":"project_3_bot_ab"},` + note(`"note":"/precedent remember Use cents.\r\n"`) + "}"))
	forgetest.Check(t, err)
	bot := forge.Author{Login: "project_3_bot_ab", Bot: true}
	wantEqual(t, e, forge.Event{
		Kind: forge.Addressed, PR: 7, CommentID: "5", Author: bot,
		Comment: forge.Comment{ID: "5", PR: 7, Author: bot, Body: scrub.Const("/precedent remember Use cents.")},
	})
	e, err = parseEvent([]byte(`{"event_name":"project_transfer","project_id":3,"path_with_namespace":"x/c","old_path_with_namespace":"a/b/c"}`))
	forgetest.Check(t, err)
	wantEqual(t, e, forge.Event{Kind: forge.RepoRenamed, Repo: "x/c", RepoID: "3", FormerName: "a/b/c"})
	for _, broken := range []string{"", "[]", `{"object_kind":"push","ref":1}`, "{" + note(`"id":0,"type":"DiffNote"`) + "}"} {
		_, err := parseEvent([]byte(broken))
		forgetest.WantFault(t, err, fault.InputInvalid, false)
	}
}
