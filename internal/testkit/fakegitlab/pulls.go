package fakegitlab

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Pull is a merge request to open.
type Pull struct {
	Title, Body, Author string
	Draft, Fork         bool
	// Files are those of its head. Renames gives the old names of some, by their new ones.
	Files   Files
	Renames map[string]string
	// Unprepared has no diff until it is pushed to, like one that was opened a moment ago.
	Unprepared bool
	// CreatedAt, if set, is in place of the present.
	CreatedAt time.Time
}

type pullState struct {
	*Project
	Pull
	iid               int
	state             string
	base, head        string
	updated, mergedAt time.Time
	notes             []*Note
	pipeline          *Pipeline
}

// Open opens a merge request from the head of the default branch.
func (p *Project) Open(pull Pull) (iid int, head string) {
	defer p.lock()()
	now := p.now()
	pull.Author, pull.CreatedAt = cmp.Or(pull.Author, Maintainer), cmp.Or(pull.CreatedAt, now)
	m := &pullState{Project: p, Pull: pull, iid: len(p.pulls) + 1, state: "opened", base: p.main, head: p.commit(pull.Files, p.main), updated: now}
	p.pulls = append(p.pulls, m)
	return m.iid, m.head
}

// Push has the Maintainer add a commit. A thread follows its line or, if that has changed, stays behind.
func (p *Project) Push(iid int, files Files) (head string) {
	defer p.lock()()
	m := p.pulls[iid-1]
	before := m.head
	m.head, m.Unprepared, m.updated = p.commit(files, before), false, p.now()
	for _, thread := range m.discussions() {
		at := thread[0].Position
		if at == nil || at.Head != before {
			continue
		}
		if line, kept := follow(p.commits[before].files[at.NewPath], files[at.NewPath], at.NewLine); kept {
			at.Head, at.NewLine = m.head, line // the thread's notes share it
			continue
		}
		if p.resolvesOutdated && thread[0].resolvedBy == "" {
			m.resolveThread(thread[0].Discussion, Maintainer)
		}
		m.add(Note{ReplyTo: thread[0].ID, system: true, Body: "changed this line in [version 2 of the diff](/diffs)"})
	}
	return m.head
}

// SetState takes "opened", "closed" or "merged".
func (p *Project) SetState(iid int, state string) {
	defer p.lock()()
	m := p.pulls[iid-1]
	if m.state, m.updated = state, p.now(); state == "merged" {
		m.mergedAt = m.updated
	}
}

// Remove deletes a merge request.
func (p *Project) Remove(iid int) { p.SetState(iid, removed) }

const removed = "removed"

func (m *pullState) branch() string { return fmt.Sprint("topic-", m.iid) }

// touch is GitLab's own, which does nothing within a minute of the last change.
func (m *pullState) touch() {
	if now := m.now(); now.Sub(m.updated) > time.Minute {
		m.updated = now
	}
}

func onPull(handle func(*pullState, http.ResponseWriter, *http.Request)) handler {
	return func(p *Project, w http.ResponseWriter, r *http.Request) {
		if iid := number(r.PathValue("iid")); iid < 1 || iid > len(p.pulls) || p.pulls[iid-1].state == removed {
			refuse(w, http.StatusNotFound, "404 Not found")
		} else {
			handle(p.pulls[iid-1], w, r)
		}
	}
}

// listed is what a list has of a merge request.
func (m *pullState) listed(host string) object {
	source := m.id
	if m.Fork {
		source += 1000
	}
	return object{
		"iid": m.iid, "title": m.Title, "description": orNull(m.Body), "state": m.state, "draft": m.Draft, "sha": m.head,
		"author": m.user(m.Author), "web_url": fmt.Sprintf("%s/-/merge_requests/%d", m.url(host), m.iid),
		"source_branch": m.branch(), "target_branch": "main", "source_project_id": source,
		"created_at": m.CreatedAt, "updated_at": m.updated, "merged_at": orNull(m.mergedAt),
		"user_notes_count": len(slices.DeleteFunc(slices.Clone(m.notes), func(n *Note) bool { return n.system })),
	}
}

func (m *pullState) get(w http.ResponseWriter, r *http.Request) {
	pull := m.listed(r.Host)
	pull["diff_refs"], pull["changes_count"], pull["head_pipeline"] = nil, nil, nil
	if !m.Unprepared {
		pull["diff_refs"] = object{"base_sha": m.base, "start_sha": m.base, "head_sha": m.head}
		if n := len(m.changes()); n > m.MaxFiles {
			pull["changes_count"] = fmt.Sprint(m.MaxFiles, "+")
		} else if n > 0 {
			pull["changes_count"] = fmt.Sprint(n)
		}
	}
	if m.pipeline != nil {
		pull["head_pipeline"] = object{"id": m.pipeline.ID, "project_id": m.id, "sha": m.pipeline.SHA, "ref": m.pipeline.Ref}
	}
	reply(w, http.StatusOK, pull)
}

func (p *Project) listPulls(w http.ResponseWriter, r *http.Request) {
	var after [2]time.Time
	for i, name := range []string{"created_after", "updated_after"} {
		if text := r.FormValue(name); text != "" && after[i].UnmarshalText([]byte(text)) != nil {
			refuse(w, http.StatusBadRequest, name+" is invalid")
			return
		}
	}
	state, author := r.FormValue("state"), p.loginOf(r.FormValue("author_id"))
	pulls := slices.DeleteFunc(slices.Clone(p.pulls), func(m *pullState) bool {
		return m.state == removed || m.CreatedAt.Before(after[0]) || m.updated.Before(after[1]) ||
			cmp.Or(state, m.state) != m.state || cmp.Or(author, m.Author) != m.Author
	})
	slices.SortFunc(pulls, func(a, b *pullState) int {
		order := a.CreatedAt.Compare(b.CreatedAt)
		if r.FormValue("order_by") == "updated_at" {
			order = a.updated.Compare(b.updated)
		}
		if r.FormValue("sort") != "asc" {
			order = -order
		}
		return cmp.Or(order, b.iid-a.iid) // whichever the direction
	})
	var items []object
	for _, m := range pulls {
		items = append(items, m.listed(r.Host))
	}
	replyPage(w, r, items)
}
