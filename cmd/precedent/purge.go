package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) purgeCommand() *cli.Command {
	return &cli.Command{
		Name:  "purge",
		Usage: "delete what is stored, by repo, age or author",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "the `REPO` to purge"},
			&cli.BoolFlag{Name: "all", Usage: "purge every repo", DisableDefaultText: true},
			&cli.StringFlag{Name: "older-than", Usage: "only what is older than `AGE`, such as 365d"},
			&cli.StringFlag{Name: "author", Usage: "only what `LOGIN` wrote"},
			&cli.BoolFlag{Name: "dry-run", Usage: "count, and delete nothing", DisableDefaultText: true},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask first", DisableDefaultText: true},
			detachFlag(),
		},
		Action: s.purge,
	}
}

// purgeRequest refuses an empty filter, as from an unset shell variable: it
// would otherwise take everything.
func purgeRequest(c *cli.Context) (req pipeline.PurgeRequest, err error) {
	req = pipeline.PurgeRequest{Repo: c.String("repo"), All: c.Bool("all"), Author: c.String("author"), DryRun: c.Bool("dry-run")}
	if c.IsSet("repo") == req.All {
		return req, errors.New("give either --repo or --all")
	}
	if c.IsSet("author") && req.Author == "" {
		return req, errors.New("--author is empty")
	}
	if c.IsSet("older-than") {
		if req.OlderThan, err = config.ParseDuration(c.String("older-than")); err != nil || req.OlderThan <= 0 {
			return req, fmt.Errorf("--older-than is %q, not an age above zero such as 365d or 12h", c.String("older-than"))
		}
	}
	return req, nil
}

func (s *session) purge(c *cli.Context) error {
	req, err := purgeRequest(c)
	if err != nil {
		return usageError(c, err, false)
	}
	if err := s.open(); err != nil {
		return err
	}
	if !req.DryRun && !c.Bool("yes") && isTerminal(s.stdin) {
		if err := s.confirmPurge(req); err != nil {
			return err
		}
	}
	result, err := s.pipeline.RequestPurge(s.ctx, req)
	if err != nil && len(result.Tasks) > 0 && s.ctx.Err() != nil {
		return s.withdrawPurges(result.Tasks)
	} else if err != nil {
		return err
	}
	detached := c.Bool("detach") && !req.DryRun
	if !detached {
		tasks, failure := s.awaitTasks(taskIDs(result.Tasks), func(task store.Task) string { return task.Repo + ": purging" })
		if failure != nil && s.ctx.Err() != nil {
			failure = s.withdrawPurges(result.Tasks[len(tasks):])
		}
		if failure != nil && len(tasks) == 0 {
			return failure
		}
		result, err = result.With(tasks)
		err = cmp.Or(failure, err)
	}
	return s.print(result, err, func(page *render.Page) { render.Purge(page, result, detached) })
}

func (s *session) withdrawPurges(tasks []pipeline.TaskState) error {
	var ids []string
	for _, task := range tasks {
		ids = append(ids, fmt.Sprint("task-", task.ID))
	}
	return s.withdraw(ids...)
}

func (s *session) confirmPurge(req pipeline.PurgeRequest) error {
	req.DryRun = true
	preview, err := s.pipeline.RequestPurge(s.ctx, req)
	if err != nil {
		return err
	}
	page := render.NewPage(wantsColour(s.stderr))
	render.Purge(page, preview, false)
	if _, err := page.WriteTo(s.stderr); err != nil {
		return err
	}
	if answer, _ := s.ask("Delete these for good? [y/N] "); strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
		return nil
	}
	return fault.New(fault.Interrupted, "nothing was purged")
}
