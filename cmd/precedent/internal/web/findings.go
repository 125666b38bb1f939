package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
	"precedent/store"
)

const findingsPerPage = 25

type findingList struct {
	chooser
	Query pipeline.FindingsQuery
	// Threads have no excerpts unless they were searched for. Total then counts all that match.
	Threads   []pipeline.HistoryThread
	Total     int
	Next      string
	Forgotten bool
}

// findings ranks what a search finds, and otherwise lists the last stored first.
func (s *Site) findings(r *http.Request) (v view, err error) {
	query := r.URL.Query()
	list := findingList{Forgotten: query.Has("forgotten")}
	before, badBefore := request.Number(r, "before")
	offset, badOffset := request.Number(r, "offset")
	list.chooser, err = s.chooser(r)
	if err := cmp.Or(badBefore, badOffset, err); err != nil {
		return v, err
	}
	list.Query = pipeline.FindingsQuery{
		Repo: list.Repo, Text: strings.TrimSpace(query.Get("query")), Outcome: finding.Outcome(query.Get("outcome")),
		Fingerprint: query.Get("fingerprint"), Rule: query.Get("rule"), Before: int64(before), Limit: findingsPerPage,
	}
	v = view{page: "findings", Title: "Findings", Section: "findings", Data: &list}
	if list.Query.Text != "" {
		// This is where a thread is forgotten, so the page hides none.
		found, err := s.pipeline.History(r.Context(), pipeline.HistoryRequest{Query: list.Query, Offset: offset, WithNeverSend: true})
		if list.Threads, list.Total = found.Threads, found.Total; found.NextOffset != 0 {
			list.Next = pageAt(r, "offset", found.NextOffset)
		}
		return v, err
	}
	page, err := s.pipeline.Findings(r.Context(), list.Query)
	for _, thread := range page.Findings {
		list.Threads = append(list.Threads, pipeline.HistoryThread{ListedThread: thread})
	}
	if page.Next != 0 {
		list.Next = pageAt(r, "before", page.Next)
	}
	return v, err
}

type findingForm struct {
	store.ListedThread
	Note  string
	Saved bool
}

func (s *Site) finding(r *http.Request) (v view, err error) {
	id, err := request.ID(r)
	if err != nil {
		return v, err
	}
	thread, err := s.pipeline.Finding(r.Context(), id)
	if err != nil {
		return v, err
	}
	form := findingForm{thread, cmp.Or(field(r, "note"), thread.OutcomeNote.String()), r.URL.Query().Has("saved")}
	return view{page: "finding", Title: thread.File, Section: "findings", Data: form}, nil
}

func (s *Site) setOutcome(r *http.Request) (view, error) {
	v, err := s.finding(r)
	if err != nil {
		return v, err
	}
	thread := v.Data.(findingForm)
	outcome, note := finding.Outcome(r.PostForm.Get("outcome")), field(r, "note")
	// The form comes with the old note, and the fix of an accepted point is no reason to dismiss it.
	if outcome != thread.Outcome && slices.Equal(strings.Fields(note), strings.Fields(thread.OutcomeNote.String())) {
		note = ""
	}
	if _, err := s.pipeline.SetOutcome(r.Context(), thread.ID, outcome, note); err != nil {
		return v, err
	}
	return redirect("/findings/%d?saved", thread.ID), nil
}

func (s *Site) forget(r *http.Request) (view, error) {
	id, err := request.ID(r)
	if err != nil {
		return view{}, err
	}
	// One that is already gone, as after a second click, is what was asked for.
	if err = s.pipeline.Forget(r.Context(), id); fault.Is(err, fault.NotFound) {
		err = nil
	}
	return redirect("/findings?forgotten&repo=%s", url.QueryEscape(r.PostForm.Get("repo"))), err
}
