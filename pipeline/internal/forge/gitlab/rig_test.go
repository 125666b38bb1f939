package gitlab

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

// rig is a project whose default branch has forgetest.Cart's old files, with a client.
type rig struct {
	*fakegitlab.Project
	t      *testing.T
	site   forge.Site
	client *forge.Client
}

func newRig(t *testing.T, arrange func(*fakegitlab.Server)) *rig {
	s := newStage(t, arrange)
	r := &rig{Project: s.project, t: t, site: s.site(s.url)}
	r.Commit(forgetest.Cart.Before)
	r.restart()
	return r
}

// restart takes up a change to site, and forgets what the client was told.
func (r *rig) restart() {
	r.client = forge.NewClient(newClient(r.t, r.site), 0)
	r.client.Patience = 0
}

// open makes the change forgetest.Cart, unless the merge request has files of its own.
func (r *rig) open(pull fakegitlab.Pull) (pr int, head string) {
	if pull.Files == nil {
		pull.Files = forgetest.Cart.After
	}
	return r.Open(pull)
}

// remark begins a thread on a line of the change forgetest.Cart.
func (r *rig) remark(pr int, author string, line int) int64 {
	return r.Add(pr, fakegitlab.Note{Author: author, Path: "cart.go", Line: line, Body: "Use cents."})
}

func (r *rig) comments(pr int) []forge.Comment {
	r.t.Helper()
	comments, err := r.client.PullComments(r.t.Context(), shop, pr)
	forgetest.Check(r.t, err)
	return comments
}

func (r *rig) states(pr int) map[string]forge.ThreadState {
	r.t.Helper()
	threads, err := r.client.Threads(r.t.Context(), shop, pr)
	forgetest.Check(r.t, err)
	return threads.States
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(scrub.Text{})); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}
