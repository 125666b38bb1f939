package api

import "net/http"

func (a *api) jobs(r *http.Request) (any, error) {
	return a.pipeline.Jobs(r.Context(), r.URL.Query().Get("repo"))
}

func (a *api) job(r *http.Request) (any, error) {
	return a.pipeline.Job(r.Context(), r.PathValue("id"))
}

func (a *api) cancelJob(r *http.Request) (any, error) {
	return a.pipeline.CancelJob(r.Context(), r.PathValue("id"))
}

func (a *api) retryJob(r *http.Request) (any, error) {
	job, err := a.pipeline.RetryJob(r.Context(), r.PathValue("id"))
	return queued{job, "/v1/jobs/" + job.ID}, err
}
