package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/pipeline"
)

func (a *api) status(r *http.Request) (any, error) { return a.pipeline.Status(r.Context()) }

func (a *api) task(r *http.Request) (any, error) {
	id, err := request.ID(r)
	if err != nil {
		return nil, err
	}
	task, err := a.pipeline.Task(r.Context(), id)
	return ended{task, failureOf(task.Status, task.Error)}, err
}

// queuedAs gives a location only if one task is the whole of the work.
func queuedAs(data any, tasks []pipeline.TaskState) queued {
	if len(tasks) != 1 {
		return queued{data: data}
	}
	return queued{data, fmt.Sprintf("/v1/tasks/%d", tasks[0].ID)}
}

type backfillBody struct {
	Repo string `json:"repo"`
	Full bool   `json:"full"`
}

func (a *api) backfill(r *http.Request) (any, error) {
	var body backfillBody
	if err := request.JSON(r, &body); err != nil {
		return nil, err
	}
	result, err := a.pipeline.RequestBackfill(r.Context(), pipeline.BackfillRequest{Repo: body.Repo, Full: body.Full})
	return queuedAs(result, result.Tasks), err
}

func (a *api) backfillFile(r *http.Request) (any, error) {
	query := r.URL.Query()
	result, err := a.pipeline.RequestBackfill(r.Context(), pipeline.BackfillRequest{
		Repo: query.Get("repo"), Dates: query.Get("dates"), From: upload{r.Body},
	})
	return queuedAs(result, result.Tasks), err
}

// upload tells a body that broke off from a file that ended.
type upload struct{ io.Reader }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != io.EOF {
		err = request.BodyError(err)
	}
	return n, err
}

type purgeBody struct {
	Repo      string `json:"repo"`
	Confirm   string `json:"confirm"`
	OlderThan filter `json:"older_than"`
	Author    filter `json:"author"`
	DryRun    bool   `json:"dry_run"`
}

// filter knows whether it was given. A blank or null one is most likely a
// script's unset variable, and to ignore it would take the whole repo.
type filter struct {
	given bool
	text  string
}

func (f *filter) UnmarshalJSON(raw []byte) error {
	f.given = true
	err := json.Unmarshal(raw, &f.text)
	f.text = strings.TrimSpace(f.text)
	return err
}

func (b purgeBody) request() (req pipeline.PurgeRequest, err error) {
	req = pipeline.PurgeRequest{Author: b.Author.text, DryRun: b.DryRun}
	if req.Repo, err = repo.Name(b.Repo); err != nil {
		return req, err
	}
	if b.OlderThan.given {
		if req.OlderThan, err = config.ParseDuration(b.OlderThan.text); err != nil || req.OlderThan <= 0 {
			return req, fault.New(fault.Usage, "older_than is %.40q, not an age above zero such as 365d or 12h", b.OlderThan.text)
		}
	}
	switch {
	case b.Author.given && req.Author == "":
		return req, fault.New(fault.Usage, "author is empty").WithHint("leave it out to purge what anyone wrote")
	case !b.DryRun && !strings.EqualFold(b.Confirm, req.Repo):
		return req, fault.New(fault.Usage, "a purge deletes for good, and this one is not confirmed").
			WithHint(`add "confirm": %q, or "dry_run": true to count first`, req.Repo)
	}
	return req, nil
}

func (a *api) purge(r *http.Request) (any, error) {
	var body purgeBody
	unread := request.JSON(r, &body)
	req, err := body.request()
	if err := cmp.Or(unread, err); err != nil {
		return nil, err
	}
	result, err := a.pipeline.RequestPurge(r.Context(), req)
	if req.DryRun {
		return result, err
	}
	return queuedAs(result, result.Tasks), err
}
