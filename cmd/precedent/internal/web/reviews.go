package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"precedent/cmd/precedent/internal/render"
	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

const reviewsPerPage = 30

type reviewList struct {
	chooser
	Reviews []pipeline.Review
	Older   string
	Paused  []string
}

func (s *Site) reviews(r *http.Request) (v view, err error) {
	var list reviewList
	before, bad := request.Number(r, "before")
	if list.chooser, err = s.chooser(r); err != nil || bad != nil {
		return v, cmp.Or(bad, err)
	}
	if list.Reviews, err = s.pipeline.Reviews(r.Context(), list.Repo, int64(before), reviewsPerPage+1); err != nil {
		return v, err
	}
	if len(list.Reviews) > reviewsPerPage {
		list.Reviews = list.Reviews[:reviewsPerPage]
		list.Older = pageAt(r, "before", list.Reviews[reviewsPerPage-1].ID)
	}
	if list.Paused, err = s.store.PausedQueues(r.Context()); err != nil {
		return v, err
	}
	live := slices.ContainsFunc(list.Reviews, func(r pipeline.Review) bool { return !r.Status.Ended() })
	return view{page: "reviews", Title: "Reviews", Section: "reviews", Data: list, Live: live}, nil
}

// pageAt links to another page of the same list.
func pageAt[N int | int64](r *http.Request, parameter string, n N) string {
	query := r.URL.Query()
	query.Set(parameter, fmt.Sprint(n))
	return "?" + query.Encode()
}

type reviewForm struct {
	chooser
	Diff     string
	Remember bool
}

func (s *Site) newReview(r *http.Request) (view, error) {
	c, err := s.chooser(r)
	if c.Repo == "" && len(c.Repos) == 1 {
		c.Repo = c.Repos[0].Name
	}
	form := reviewForm{c, field(r, "diff"), r.PostForm.Has("remember")}
	return view{page: "new_review", Title: "Review a diff", Section: "reviews", Data: form}, err
}

func (s *Site) addReview(r *http.Request) (view, error) {
	v, err := s.newReview(r)
	if err != nil {
		return v, err
	}
	form := v.Data.(reviewForm)
	if strings.TrimSpace(form.Diff) == "" {
		return v, fault.New(fault.Usage, "there is no diff to review").WithHint("paste the output of `git diff`")
	}
	id, err := s.pipeline.RequestReview(r.Context(), pipeline.ReviewRequest{Repo: form.Repo, Diff: strings.NewReader(form.Diff), Remember: form.Remember})
	if err != nil {
		return v, err
	}
	return redirect("/reviews/%d", id), nil
}

type reviewPage struct {
	pipeline.Review
	Job store.Job
}

func (s *Site) review(r *http.Request) (v view, err error) {
	id, err := request.ID(r)
	if err != nil {
		return v, err
	}
	review, err := s.pipeline.ReviewByID(r.Context(), id)
	if err != nil {
		return v, err
	}
	job, err := s.pipeline.Job(r.Context(), fmt.Sprint("review-", id))
	if err != nil {
		return v, err
	}
	slices.SortStableFunc(review.Files, func(a, b pipeline.ReviewFile) int { return fileOrder(a) - fileOrder(b) })
	return view{page: "review", Title: fmt.Sprintf("Review %d", id), Section: "reviews", Data: reviewPage{review, job}, Live: !review.Status.Ended()}, nil
}

func fileOrder(f pipeline.ReviewFile) int {
	return slices.Index([]pipeline.FileStatus{pipeline.FileFailed, pipeline.FileSkipped, pipeline.FileReviewed}, f.Status)
}

// verdict is what a review amounts to. Its tone is a class of the style sheet.
type verdict struct{ Tone, Text string }

// verdictOf is "clear" only if something read some file, and found nothing.
func verdictOf(r pipeline.Review) verdict {
	switch {
	case r.Status != store.Done:
		return verdict{string(r.Status), string(r.Status)}
	case len(r.Findings)+len(r.Unplaced) > 0:
		return verdict{"found", render.Count(len(r.Findings)+len(r.Unplaced), "finding")}
	case r.Stats.Unread > 0:
		return verdict{"unknown", "incomplete"}
	case r.Stats.Model == "" && !r.Stats.Linter:
		return verdict{"unknown", "no model ran"}
	case !slices.ContainsFunc(r.Files, func(f pipeline.ReviewFile) bool { return f.Status == pipeline.FileReviewed }):
		return verdict{"unknown", "no file reviewed"}
	}
	return verdict{"clear", "no findings"}
}
