package web

import (
	"encoding/json"
	"net/http"

	"precedent/pipeline"
	"precedent/store"
)

const recentReviews = 8

type overview struct {
	pipeline.Status
	Rows          []repoRow
	Reviews       []pipeline.Review
	Remembered    int64
	Waiting, Busy int64
	// USD and Tokens are what providers reported today, and Uncertain is the rest.
	USD       float64
	Tokens    int64
	Uncertain store.Uncertain
	// Typed is the repo that could not be imported.
	Typed string
}

type repoRow struct {
	pipeline.RepoStatus
	// Backfill is the one under way, or else the last; nil if there was none.
	Backfill *store.Task
	Progress pipeline.Backfill
	Skipped  int
}

func newRepoRow(repo pipeline.RepoStatus) (row repoRow, err error) {
	row.RepoStatus = repo
	for _, task := range repo.Tasks {
		if task.Kind == string(pipeline.StageBackfill) && (row.Backfill == nil || row.Backfill.Status.Ended()) {
			row.Backfill = &task
		}
	}
	if row.Backfill != nil {
		err = json.Unmarshal(row.Backfill.Progress, &row.Progress)
	}
	for _, n := range row.Progress.Skipped {
		row.Skipped += n
	}
	return row, err
}

func (s *Site) overview(r *http.Request) (v view, err error) {
	o := overview{Typed: r.PostForm.Get("repo")}
	if o.Status, err = s.pipeline.Status(r.Context()); err != nil {
		return v, err
	}
	if o.Reviews, err = s.pipeline.Reviews(r.Context(), "", 0, recentReviews); err != nil {
		return v, err
	}
	for _, repo := range o.Repos {
		row, err := newRepoRow(repo)
		if err != nil {
			return v, err
		}
		o.Rows, o.Remembered = append(o.Rows, row), o.Remembered+repo.Occurrences
	}
	for _, queue := range o.Queues {
		o.Waiting, o.Busy = o.Waiting+queue.Waiting+queue.Deferred, o.Busy+queue.Running
	}
	for _, spend := range o.Spend {
		tokens, usd := spend.Reported(spend.Uncertain)
		o.Tokens, o.USD = o.Tokens+tokens, o.USD+usd
		o.Uncertain.Tokens += spend.Uncertain.Tokens
		o.Uncertain.USD += spend.Uncertain.USD
	}
	return view{page: "overview", Title: "Overview", Section: "overview", Data: o, Live: o.Waiting+o.Busy > 0}, nil
}

func (s *Site) backfill(r *http.Request) (view, error) {
	if _, err := s.pipeline.RequestBackfill(r.Context(), pipeline.BackfillRequest{Repo: r.PostForm.Get("repo")}); err != nil {
		v, _ := s.overview(r) // without it, the error has a page to itself
		return v, err
	}
	return redirect("/"), nil
}

// chooser is the repos that a page can be narrowed to, and the chosen one.
type chooser struct {
	Repo  string
	Repos []store.Repo
}

func (s *Site) chooser(r *http.Request) (c chooser, err error) {
	c.Repo = r.FormValue("repo")
	c.Repos, err = s.store.ReposInUse(r.Context())
	return c, err
}
