package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline"
	"precedent/store"
)

const (
	defaultReviewsPage = 25
	maxReviewsPage     = 200
)

type reviewBody struct {
	Repo     string          `json:"repo"`
	Diff     *string         `json:"diff"`
	PR       int             `json:"pr"`
	Post     bool            `json:"post"`
	Remember bool            `json:"remember"`
	Findings json.RawMessage `json:"findings"`
}

func (a *api) addReview(r *http.Request) (any, error) {
	var body reviewBody
	if err := request.JSON(r, &body); err != nil {
		return nil, err
	}
	if body.Post && body.PR == 0 {
		return nil, fault.New(fault.Usage, "only a pull request can be posted to").
			WithHint(`give "pr", or use "remember" to keep the findings without posting`)
	}
	// Checked here too, as the pipeline's hint for a missing repo names a flag.
	if _, err := repo.Name(body.Repo); err != nil {
		return nil, err
	}
	req := pipeline.ReviewRequest{Repo: body.Repo, PR: body.PR, Post: body.Post, Remember: body.Remember, Background: body.Post}
	if body.Diff != nil {
		req.Diff = strings.NewReader(*body.Diff)
	}
	if body.Findings != nil && string(body.Findings) != "null" {
		req.Findings = bytes.NewReader(body.Findings)
	}
	id, err := a.pipeline.RequestReview(r.Context(), req)
	if err != nil {
		return nil, err
	}
	review, err := a.pipeline.ReviewByID(r.Context(), id)
	return queued{review, fmt.Sprintf("/v1/reviews/%d", id)}, err
}

func (a *api) review(r *http.Request) (any, error) {
	id, err := request.ID(r)
	if err != nil {
		return nil, err
	}
	review, err := a.pipeline.ReviewByID(r.Context(), id)
	return ended{review, failureOf(review.Status, review.Error)}, err
}

// failureOf leaves out an error that is only being waited out.
func failureOf(status store.Status, why *fault.Error) error {
	if status != store.Failed || why == nil {
		return nil
	}
	return why
}

type reviewsPage struct {
	Reviews []pipeline.Review `json:"reviews"`
	Next    int64             `json:"next"`
}

func (a *api) reviews(r *http.Request) (any, error) {
	before, badBefore := request.Number(r, "before")
	limit, badLimit := request.Number(r, "limit")
	if err := cmp.Or(badBefore, badLimit); err != nil {
		return nil, err
	}
	if limit = cmp.Or(limit, defaultReviewsPage); limit > maxReviewsPage {
		return nil, fault.New(fault.Usage, "a page holds from 1 to %d reviews", maxReviewsPage)
	}
	reviews, err := a.pipeline.Reviews(r.Context(), r.URL.Query().Get("repo"), int64(before), limit+1)
	if len(reviews) > limit {
		return reviewsPage{reviews[:limit], reviews[limit-1].ID}, err
	}
	return reviewsPage{Reviews: reviews}, err
}

type recallBody struct {
	Repo       string   `json:"repo"`
	Diff       *string  `json:"diff"`
	PR         int      `json:"pr"`
	All        bool     `json:"all"`
	Retrievers []string `json:"retrievers"`
}

func (a *api) recall(r *http.Request) (any, error) {
	var body recallBody
	if err := request.JSON(r, &body); err != nil {
		return nil, err
	}
	if body.Diff == nil {
		return nil, fault.New(fault.Usage, "the request has no diff")
	}
	return a.pipeline.Recall(r.Context(), pipeline.RecallRequest{
		Repo: body.Repo, Diff: strings.NewReader(*body.Diff), PR: body.PR, All: body.All, Retrievers: body.Retrievers,
	})
}
