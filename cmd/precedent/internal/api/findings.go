package api

import (
	"cmp"
	"net/http"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/finding"
	"precedent/pipeline"
)

func (a *api) findings(r *http.Request) (any, error) {
	before, badBefore := request.Number(r, "before")
	limit, badLimit := request.Number(r, "limit")
	if err := cmp.Or(badBefore, badLimit); err != nil {
		return nil, err
	}
	query := r.URL.Query()
	return a.pipeline.Findings(r.Context(), pipeline.FindingsQuery{
		Repo: query.Get("repo"), Text: query.Get("query"), Outcome: finding.Outcome(query.Get("outcome")),
		Fingerprint: query.Get("fingerprint"), Rule: query.Get("rule"), Before: int64(before), Limit: limit,
	})
}

func (a *api) history(r *http.Request) (any, error) {
	offset, badOffset := request.Number(r, "offset")
	limit, badLimit := request.Number(r, "limit")
	if err := cmp.Or(badOffset, badLimit); err != nil {
		return nil, err
	}
	query := r.URL.Query()
	return a.pipeline.History(r.Context(), pipeline.HistoryRequest{Offset: offset, Query: pipeline.FindingsQuery{
		Repo: query.Get("repo"), Text: query.Get("query"), Outcome: finding.Outcome(query.Get("outcome")), Limit: limit,
	}})
}

func (a *api) finding(r *http.Request) (any, error) {
	id, err := request.ID(r)
	if err != nil {
		return nil, err
	}
	return a.pipeline.Finding(r.Context(), id)
}

type outcomeBody struct {
	Outcome finding.Outcome `json:"outcome"`
	Note    string          `json:"note"`
}

func (a *api) setOutcome(r *http.Request) (any, error) {
	var body outcomeBody
	id, err := request.ID(r)
	if err := cmp.Or(err, request.JSON(r, &body)); err != nil {
		return nil, err
	}
	return a.pipeline.SetOutcome(r.Context(), id, body.Outcome, body.Note)
}

func (a *api) forget(r *http.Request) (any, error) {
	id, err := request.ID(r)
	if err != nil {
		return nil, err
	}
	return map[string]int64{"id": id}, a.pipeline.Forget(r.Context(), id)
}

func (a *api) insights(r *http.Request) (any, error) {
	return a.pipeline.Insights(r.Context(), r.URL.Query().Get("repo"))
}
