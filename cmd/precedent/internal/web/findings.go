package web

import (
	"cmp"
	"net/http"
	"net/url"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/finding"
	"precedent/pipeline"
	"precedent/store"
)

type findingList struct {
	chooser
	Query     pipeline.FindingsQuery
	Findings  []store.ListedThread
	Older     string
	Forgotten bool
}

func (s *Site) findings(r *http.Request) (v view, err error) {
	query := r.URL.Query()
	list := findingList{Forgotten: query.Has("forgotten")}
	before, bad := request.Number(r, "before")
	if list.chooser, err = s.chooser(r); err != nil || bad != nil {
		return v, cmp.Or(bad, err)
	}
	list.Query = pipeline.FindingsQuery{
		Repo: list.Repo, Text: query.Get("query"), Outcome: finding.Outcome(query.Get("outcome")),
		Fingerprint: query.Get("fingerprint"), Rule: query.Get("rule"), Before: int64(before),
	}
	page, err := s.pipeline.Findings(r.Context(), list.Query)
	if list.Findings = page.Findings; page.Next != 0 {
		list.Older = pageBefore(r, page.Next)
	}
	return view{page: "findings", Title: "Findings", Section: "findings", Data: list}, err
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
	id, err := request.ID(r)
	if err == nil {
		_, err = s.pipeline.SetOutcome(r.Context(), id, finding.Outcome(r.PostForm.Get("outcome")), field(r, "note"))
	}
	if err != nil {
		v, _ := s.finding(r) // without it, the error has a page to itself
		return v, err
	}
	return redirect("/findings/%d?saved", id), nil
}

func (s *Site) forget(r *http.Request) (view, error) {
	id, err := request.ID(r)
	if err == nil {
		err = s.pipeline.Forget(r.Context(), id)
	}
	return redirect("/findings?forgotten&repo=%s", url.QueryEscape(r.PostForm.Get("repo"))), err
}
