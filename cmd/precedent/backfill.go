package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) backfillCommand() *cli.Command {
	return &cli.Command{
		Name:  "backfill",
		Usage: "import review history from the repo's forge, or from a file",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "the `REPO` to read from its forge, or to import the file under"},
			&cli.StringFlag{Name: "from", Usage: "a `FILE` of GitHub comments, JSON Lines, CSV, SARIF or rdjson", TakesFile: true},
			&cli.StringFlag{Name: "checkout", Value: ".", Usage: "the `DIR` that holds the code which an analyser's results point at"},
			&cli.StringFlag{Name: "dates", Usage: "the `ORDER` of a date such as 01/02/2024: dmy or mdy"},
			&cli.BoolFlag{Name: "full", Usage: "read everything again, and let back in what was purged or forgotten", DisableDefaultText: true},
			&cli.BoolFlag{Name: "dry-run", Usage: "count findings, tokens and cost; embed and store nothing", DisableDefaultText: true},
			detachFlag(),
		},
		Action: s.backfill,
	}
}

func (s *session) backfill(c *cli.Context) error {
	req := pipeline.BackfillRequest{Repo: c.String("repo"), Full: c.Bool("full"), Checkout: c.String("checkout"), Dates: c.String("dates")}
	switch {
	case c.IsSet("from"):
		file, err := s.input(c.String("from"))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		req.From = file
	case req.Repo == "":
		return usageError(c, errors.New("name a repo with --repo, or a file with --from"), false)
	case c.IsSet("checkout") || c.IsSet("dates"):
		return usageError(c, errors.New("--checkout and --dates go with --from"), false)
	case s.offForge != nil:
		return s.offForge
	}
	if err := s.open(); err != nil {
		return err
	}
	wipe := s.showReading(&req)
	if c.Bool("dry-run") {
		return s.estimateBackfill(req, wipe)
	}
	result, err := s.pipeline.RequestBackfill(s.ctx, req)
	if wipe(); err != nil {
		return err
	}
	if !c.Bool("detach") {
		tasks, failure := s.awaitTasks(taskIDs(result.Tasks), describeBackfill)
		if failure != nil && len(tasks) == 0 {
			return failure
		}
		result, err = result.With(tasks)
		err = cmp.Or(failure, err)
	}
	return s.print(result, err, func(page *render.Page) { render.Backfill(page, result, c.Bool("detach")) })
}

func (s *session) estimateBackfill(req pipeline.BackfillRequest, wipe func()) error {
	estimate, err := s.pipeline.EstimateBackfill(s.ctx, req)
	if wipe(); err != nil {
		return err
	}
	return s.print(estimate, nil, func(page *render.Page) { render.BackfillEstimate(page, estimate) })
}

// showReading counts records on a terminal, until wipe clears the line.
func (s *session) showReading(req *pipeline.BackfillRequest) (wipe func()) {
	const clearLine = "\r\x1b[K"
	if !isTerminal(s.stderr) {
		return func() {}
	}
	req.Progress = func(records int) { _, _ = fmt.Fprintf(s.stderr, clearLine+"read %d records", records) }
	return func() { _, _ = fmt.Fprint(s.stderr, clearLine) }
}

func describeBackfill(task store.Task) string {
	var so pipeline.Backfill
	_ = json.Unmarshal(task.Progress, &so) // it is only a note
	return fmt.Sprintf("%s: %d imported, %d unchanged, %d embedded", task.Repo, so.Imported, so.Unchanged, so.Embedded)
}

func taskIDs(tasks []pipeline.TaskState) (ids []int64) {
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	return ids
}
