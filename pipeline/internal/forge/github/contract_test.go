package github

import (
	"strconv"
	"strings"
	"testing"

	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return newRig(t) })
}

// The suite and the publisher must also fit a forge that has neither batches nor suggestions.
func TestContractInThePlainestDialect(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Server { return plain{newRig(t)} })
}

type plain struct{ *rig }

func (p plain) Connect(*testing.T) forge.Adapter { return p }

func (plain) Dialect() forge.Dialect { return forge.Dialect{} }

func (r *rig) Connect(t *testing.T) forge.Adapter { return newClient(t, r.options) }

func (r *rig) Commit(sha string, files map[string]string) { r.repo.SetCommit(sha, files) }

func (r *rig) Chat(pr int) string {
	r.repo.AddIssueComment(pr, "maintainer", "Thanks.")
	return strconv.FormatInt(r.repo.AddComment(fakegithub.Comment{PR: pr}).ID, 10)
}

func (r *rig) Fail(request forgetest.Request, how forgetest.Failure) {
	method, path, _ := strings.Cut(map[forgetest.Request]string{
		forgetest.ReadAccount: "GET /user", forgetest.ReadInline: "GET /pulls/7/comments", forgetest.ReadConversation: "GET /issues/7/comments",
		forgetest.WriteInline: "POST /reviews", forgetest.WriteSummary: "POST /issues/7/comments",
	}[request], " ")
	r.github.Fail(fakegithub.Fault{Method: method, Path: path, Status: how.Status, Drop: how.Status == 0, Stored: how.Stored, Late: how.Late})
}

func (r *rig) Posted() forgetest.Posted {
	p := forgetest.Posted{Reviews: len(r.repo.Reviews(7)), Edits: len(r.github.Requests("PATCH", ""))}
	for _, c := range r.repo.Comments(7) {
		p.Inline = append(p.Inline, forgetest.Placed{
			ID: strconv.FormatInt(c.ID, 10), Commit: c.Commit, Body: c.Body, StartLine: c.StartLine, Line: c.Line, Removed: c.Side == "LEFT",
		})
	}
	for _, c := range r.repo.IssueComments(7) {
		p.Conversation = append(p.Conversation, c.Body)
	}
	return p
}
