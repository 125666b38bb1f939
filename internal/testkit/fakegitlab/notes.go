package fakegitlab

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Note is a comment. One with neither Path nor ReplyTo is in the conversation.
type Note struct {
	Author, Body string
	// Path, with Line unless it is about the whole file, begins a thread on the diff.
	// The lines are numbered as in the old file if Removed is set.
	Path            string
	StartLine, Line int
	Removed         bool
	ReplyTo         int64
	Internal        bool
	// Applied, if set, is the code that applying the note's suggestion replaced.
	Applied string
	// Odd holds fields that are given in place of the right ones.
	Odd map[string]any

	// The server sets these.
	ID         int64
	Discussion string
	Position   *Position

	kind, resolvedBy             string
	system                       bool
	created, updated, resolvedAt time.Time
	awards                       []object
}

// Add has someone write a note, and returns its id.
func (p *Project) Add(iid int, n Note) int64 {
	defer p.lock()()
	m := p.pulls[iid-1]
	if n.Path != "" && n.ReplyTo == 0 {
		n.Position = m.position(n)
	}
	return m.add(n).ID
}

func (m *pullState) add(n Note) *Note {
	n.ID, n.Author, n.created = m.newID(), cmp.Or(n.Author, Maintainer), m.now()
	n.Discussion, n.updated = fmt.Sprintf("%040x", n.ID), n.created
	if first := m.note(n.ReplyTo); first != nil {
		first.kind = cmp.Or(first.kind, "DiscussionNote")
		n.Discussion, n.Position, n.kind = first.Discussion, first.Position, first.kind
		n.resolvedBy, n.resolvedAt = first.resolvedBy, first.resolvedAt
	} else if n.Position != nil {
		n.kind = "DiffNote"
	}
	m.user(n.Author)
	m.notes = append(m.notes, &n)
	m.touch()
	return &n
}

func (m *pullState) note(id int64) *Note {
	if i := slices.IndexFunc(m.notes, func(n *Note) bool { return n.ID == id }); i >= 0 {
		return m.notes[i]
	}
	return nil
}

// Notes returns all that people and we have written on a merge request, oldest first.
func (p *Project) Notes(iid int) (notes []Note) {
	defer p.lock()()
	for _, n := range p.pulls[iid-1].notes {
		copied := *n
		if n.Position != nil {
			copied.Position = new(*n.Position)
		}
		if !n.system {
			notes = append(notes, copied)
		}
	}
	return notes
}

// Delete removes a note.
func (p *Project) Delete(iid int, id int64) {
	defer p.lock()()
	m := p.pulls[iid-1]
	m.notes = slices.DeleteFunc(m.notes, func(n *Note) bool { return n.ID == id })
}

// Resolve has someone resolve a note's thread.
func (p *Project) Resolve(iid int, id int64, login string) {
	defer p.lock()()
	m := p.pulls[iid-1]
	m.resolveThread(m.note(id).Discussion, login)
}

func (m *pullState) resolveThread(discussion, login string) {
	now := m.now()
	for _, n := range m.notes {
		if n.Discussion == discussion {
			n.resolvedBy, n.resolvedAt = login, now
		}
	}
}

// Award adds a reaction, such as "thumbsup", which moves the note's time of change but not its merge request's.
func (p *Project) Award(iid int, id int64, login, name string) {
	defer p.lock()()
	n := p.pulls[iid-1].note(id)
	n.awards, n.updated = append(n.awards, object{"name": name, "user": p.user(login)}), p.now()
}

func (m *pullState) discussions() (all [][]*Note) {
	places := map[string]int{}
	for _, n := range m.notes {
		if _, ok := places[n.Discussion]; !ok {
			places[n.Discussion], all = len(all), append(all, nil)
		}
		all[places[n.Discussion]] = append(all[places[n.Discussion]], n)
	}
	return all
}

// noteJSON is nil for a note that we may not see.
func (m *pullState) noteJSON(n *Note) object {
	if n.Internal && m.roles[Login] < Reporter {
		return nil
	}
	note := object{
		"id": n.ID, "type": orNull(n.kind), "body": n.Body, "author": m.user(n.Author), "system": n.system,
		"created_at": n.created, "updated_at": n.updated, "internal": n.Internal, "confidential": n.Internal,
	}
	if n.Position != nil {
		note["position"] = n.Position
	}
	if n.kind != "" && !n.system {
		note["resolved"], note["resolved_at"], note["resolved_by"] = n.resolvedBy != "", orNull(n.resolvedAt), nil
		if n.resolvedBy != "" {
			note["resolved_by"] = m.user(n.resolvedBy)
		}
	}
	if n.Applied != "" {
		note["suggestions"] = []object{{"applied": true, "from_content": n.Applied}}
	}
	for field, value := range n.Odd {
		note[field] = value
	}
	return note
}

func (m *pullState) listDiscussions(w http.ResponseWriter, r *http.Request) {
	var items []object
	for _, thread := range m.discussions() {
		var notes []object
		for _, n := range thread {
			if note := m.noteJSON(n); note != nil {
				notes = append(notes, note)
			}
		}
		if items = append(items, nil); notes != nil {
			items[len(items)-1] = object{"id": thread[0].Discussion, "individual_note": thread[0].kind == "", "notes": notes}
		}
	}
	replyPage(w, r, items)
}

func (m *pullState) listNotes(w http.ResponseWriter, r *http.Request) {
	var items []object
	for _, n := range m.notes {
		items = append(items, m.noteJSON(n))
	}
	if r.FormValue("sort") != "asc" {
		slices.Reverse(items)
	}
	replyPage(w, r, items)
}

func onNote(handle func(*pullState, *Note, http.ResponseWriter, *http.Request)) handler {
	return onPull(func(m *pullState, w http.ResponseWriter, r *http.Request) {
		if n := m.note(int64(number(r.PathValue("note")))); n == nil || m.noteJSON(n) == nil {
			refuse(w, http.StatusNotFound, "404 Not found")
		} else {
			handle(m, n, w, r)
		}
	})
}

func (m *pullState) getNote(n *Note, w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, m.noteJSON(n))
}

func (m *pullState) listAwards(n *Note, w http.ResponseWriter, r *http.Request) {
	replyPage(w, r, n.awards)
}

// receive runs a write's quick actions, and returns what is left to store.
func (m *pullState) receive(w http.ResponseWriter, r *http.Request) (n Note, ok bool) {
	var sent struct {
		Body     string
		Position *Position
	}
	if !decode(w, r, &sent) {
		return n, false
	}
	if strings.TrimSpace(sent.Body) == "" || utf8.RuneCountInString(sent.Body) > 1_000_000 {
		refuse(w, http.StatusBadRequest, "400 Bad request - Note {:note=>[\"is blank or too long\"]}")
		return n, false
	}
	if sent.Position != nil && !m.accepts(*sent.Position) {
		refuse(w, http.StatusBadRequest, "400 Bad request - Note {:line_code=>[\"must be a valid line code\"]}")
		return n, false
	}
	extract := ExtractByMarkdown
	if m.Old {
		extract = ExtractByPattern
	}
	body, actions := extract(sent.Body)
	if m.ran = append(m.ran, actions...); body == "" {
		reply(w, http.StatusAccepted, object{"summary": actions})
	}
	return Note{Author: Login, Body: body, Position: sent.Position}, body != ""
}

func (m *pullState) createNote(w http.ResponseWriter, r *http.Request) {
	if n, ok := m.receive(w, r); ok {
		reply(w, http.StatusCreated, m.noteJSON(m.add(Note{Author: Login, Body: n.Body})))
	}
}

func (m *pullState) createDiscussion(w http.ResponseWriter, r *http.Request) {
	if n, ok := m.receive(w, r); ok {
		n.kind = "DiscussionNote"
		added := m.add(n)
		reply(w, http.StatusCreated, object{"id": added.Discussion, "notes": []object{m.noteJSON(added)}})
	}
}

func (m *pullState) createReply(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(m.notes, func(n *Note) bool { return n.Discussion == r.PathValue("discussion") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "404 Discussion Not Found")
	} else if n, ok := m.receive(w, r); ok {
		n.ReplyTo = m.notes[i].ID
		reply(w, http.StatusCreated, m.noteJSON(m.add(n)))
	}
}

func (m *pullState) editNote(n *Note, w http.ResponseWriter, r *http.Request) {
	if n.Author != Login {
		refuse(w, http.StatusForbidden, "403 Forbidden")
	} else if edit, ok := m.receive(w, r); ok {
		n.Body, n.updated = edit.Body, m.now()
		m.touch()
		reply(w, http.StatusOK, m.noteJSON(n))
	}
}
