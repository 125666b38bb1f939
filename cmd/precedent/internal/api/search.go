package api

import (
	"cmp"
	"net/http"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
	"precedent/pipeline"
)

func (a *api) search(r *http.Request) (any, error) {
	var req pipeline.SearchRequest
	if err := request.JSON(r, &req); err != nil {
		return nil, err
	}
	return a.answer(r, req)
}

func (a *api) searchByQuery(r *http.Request) (any, error) {
	offset, badOffset := request.Number(r, "offset")
	limit, badLimit := request.Number(r, "limit")
	budget, badBudget := request.Number(r, "budget")
	if err := cmp.Or(badOffset, badLimit, badBudget); err != nil {
		return nil, err
	}
	query := r.URL.Query()
	return a.answer(r, pipeline.SearchRequest{
		Repo: query.Get("repo"), Query: query.Get("query"), Mode: query.Get("mode"),
		Offset: offset, Limit: limit, Budget: budget,
	})
}

func (a *api) answer(r *http.Request, req pipeline.SearchRequest) (any, error) {
	req.NoFreshness = true
	answer, err := a.pipeline.Search(r.Context(), req)
	return answer, cmp.Or(err, envelope.NeedIndex(answer.Index, req.Repo))
}
