package gitea

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"precedent/internal/fault"
	"precedent/internal/testkit/giteatest"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

const secret = "a secret of the hook"

func TestGiteasOwnDeliveries(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t).NewRepo(t)
	events := make(chan forge.Event, 100)
	receiver := serve(t, func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // what is missing fails the signature
		d, err := ReadDelivery(forge.Site{}, secret, req.Header, body)
		if err != nil || d.ID == "" {
			t.Errorf("%s: got %+v, %v", req.Header.Get("X-Gitea-Event-Type"), d, err)
		}
		if d.Event.Kind != "" {
			events <- d.Event
		}
	})
	gitea.Hook(t, receiver, secret, "json")
	gitea.Hook(t, receiver, secret, "form")
	// What asks nothing of us would show in place of the next event.
	expect := func(kind forge.EventKind, pr int, command string) {
		t.Helper()
		for range 2 {
			select {
			case e := <-events:
				if e.Kind != kind || e.PR != pr || e.Repo != gitea.Path || e.RepoID == "" || e.Comment.Body.String() != command || (e.Author.Login == maintainer) != (command != "") {
					t.Fatalf("got %+v, want %s", e, kind)
				}
			case <-time.After(3 * time.Minute):
				t.Fatalf("no %s came", kind)
			}
		}
	}
	edit := func(change giteatest.Object) { gitea.Do(t, maintainer, gitea.Route("PATCH", "/pulls/1"), change, nil) }

	gitea.Commit(t, forgetest.Cart.Before)
	expect(forge.BranchPushed, 0, "")
	gitea.Open(t, "WIP: Add up", "", forgetest.Cart.After)
	expect(forge.PullChanged, 1, "")
	edit(giteatest.Object{"title": "WIP: Add up the cart"})
	edit(giteatest.Object{"title": "Add up all the cart"})
	expect(forge.PullChanged, 1, "")
	edit(giteatest.Object{"title": "Add up the cart", "body": "As agreed."})
	gitea.Say(t, giteatest.Bot, 1, "<!-- precedent:summary -->\nFine.")
	first := gitea.Review(t, maintainer, 1, onLine(1, "Why?"))[0]
	expect(forge.CommentsChanged, 1, "")
	gitea.Push(t, 1, forgetest.Files{"tax.go": "package tax\n"})
	expect(forge.PullChanged, 1, "")
	reply := gitea.Reply(t, giteatest.Reader, 1, first, "Because.")
	expect(forge.CommentsChanged, 1, "")
	gitea.Do(t, giteatest.Reader, gitea.Route("PATCH", "/issues/comments/%d", reply.ID), giteatest.Object{"body": "/precedent review"}, nil)
	expect(forge.CommentsChanged, 1, "")
	gitea.Do(t, giteatest.Reader, gitea.Route("DELETE", "/issues/comments/%d", reply.ID), nil, nil)
	expect(forge.CommentsChanged, 1, "")
	for _, verdict := range []string{"APPROVED", "REQUEST_CHANGES"} {
		gitea.Do(t, giteatest.Reader, gitea.Route("POST", "/pulls/1/reviews"), giteatest.Object{"event": verdict, "body": "So."}, nil)
		expect(forge.CommentsChanged, 1, "")
	}
	gitea.Say(t, maintainer, 1, "/precedent review")
	expect(forge.CommentsChanged, 1, "/precedent review")
	gitea.Do(t, maintainer, gitea.Route("POST", "/branches"), giteatest.Object{"new_branch_name": "next"}, nil)
	edit(giteatest.Object{"base": "next"})
	expect(forge.PullRetargeted, 1, "")
	edit(giteatest.Object{"state": "closed"})
	expect(forge.PullClosed, 1, "")
	edit(giteatest.Object{"state": "open"})
	expect(forge.PullChanged, 1, "")
}

func signed(product, key, name, body string) http.Header {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	header := http.Header{}
	header.Set("X-"+product+"-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
	header.Set("X-"+product+"-Delivery", "one")
	header.Set("X-"+product+"-Event-Type", name)
	return header
}

func TestADeliveryMustKnowTheSecret(t *testing.T) {
	t.Parallel()
	const body = `{"action": "opened", "pull_request": {"number": 7}, "repository": {"id": 3, "full_name": "acme/shop"}}`
	read := func(header http.Header, body string) (forge.Delivery, error) {
		return ReadDelivery(siteAt("", ""), secret, header, []byte(body))
	}
	for _, product := range []string{"Gitea", "Forgejo"} {
		if d, err := read(signed(product, secret, "pull_request", body), body); err != nil || d.ID != "one" || d.Event.Kind != forge.PullChanged || d.Event.PR != 7 {
			t.Errorf("%s: got %+v, %v", product, d, err)
		}
	}
	for _, header := range []http.Header{
		{}, signed("Gitea", "", "pull_request", body), signed("Gitea", secret, "pull_request", strings.Replace(body, "7", "8", 1)),
	} {
		_, err := read(header, body)
		forgetest.WantFault(t, err, fault.Unauthorized, false)
	}
	_, err := read(signed("Gitea", secret, "pull_request", "{"), "{")
	forgetest.WantFault(t, err, fault.InputInvalid, false)
}
