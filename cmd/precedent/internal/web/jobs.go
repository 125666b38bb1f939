package web

import (
	"context"
	"net/http"
	"slices"

	"precedent/pipeline"
	"precedent/store"
)

type jobList struct {
	chooser
	pipeline.Jobs
}

func (s *Site) jobs(r *http.Request) (v view, err error) {
	var list jobList
	if list.chooser, err = s.chooser(r); err != nil {
		return v, err
	}
	if list.Jobs, err = s.pipeline.Jobs(r.Context(), list.Repo); err != nil {
		return v, err
	}
	live := slices.ContainsFunc(list.Jobs.Jobs, func(job store.Job) bool { return !job.Status.Ended() })
	return view{page: "jobs", Title: "Jobs", Section: "jobs", Data: list, Live: live}, nil
}

// changeJob cancels or retries, and then shows the review or the list.
func changeJob(change func(context.Context, string) (store.Job, error)) func(*http.Request) (view, error) {
	return func(r *http.Request) (view, error) {
		job, err := change(r.Context(), r.PathValue("id"))
		if job.IsReview() && r.PostForm.Get("from") == "review" {
			return redirect("/reviews/%d", job.Row), err
		}
		return redirect("/jobs"), err
	}
}
