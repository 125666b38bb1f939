package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) reembedCommand() *cli.Command {
	return &cli.Command{
		Name:  "reembed",
		Usage: "move stored vectors to the model or dimension now set in [embedding]",
		Description: "The old vectors serve recall until a repo's new ones are complete, and are then deleted.\n" +
			"If it is interrupted, run it again: nothing is embedded twice.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "move only `REPO`", DefaultText: "every repo"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the findings, tokens and cost, and send nothing", DisableDefaultText: true},
			detachFlag(),
		},
		Action: s.reembed,
	}
}

func (s *session) reembed(c *cli.Context) error {
	// An unset variable in a script must not widen the work to every repo.
	if c.IsSet("repo") && c.String("repo") == "" {
		return usageError(c, errors.New("--repo is empty"), false)
	}
	if err := s.open(); err != nil {
		return err
	}
	request := s.pipeline.RequestReembed
	if c.Bool("dry-run") {
		request = s.pipeline.EstimateReembed
	}
	result, err := request(s.ctx, c.String("repo"))
	if err != nil {
		return err
	}
	if !c.Bool("dry-run") && !c.Bool("detach") {
		err = s.awaitReembed(result.Repos)
	}
	return s.print(result, err, func(page *render.Page) { render.Reembedding(page, result) })
}

// awaitReembed brings each of repos up to date as its task settles.
func (s *session) awaitReembed(repos []pipeline.ReembedRepo) error {
	ids := make([]int64, len(repos))
	for i, repo := range repos {
		ids[i] = repo.TaskID
	}
	describe := func(task store.Task) string { return task.Repo + ": " + render.Task(task) }
	tasks, err := s.awaitTasks(ids, describe)
	for i, task := range tasks {
		err = cmp.Or(err, repos[i].Update(task))
	}
	return err
}
