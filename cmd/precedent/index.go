package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) indexCommand() *cli.Command {
	return &cli.Command{
		Name:      "index",
		Usage:     "index a repository's code, for search and for reviews",
		ArgsUsage: "[DIR]",
		Description: "DIR is a git repository or a plain folder; by default, the checkout that you are in.\n" +
			"Run it again after a change: only what changed is read.",
		Flags: []cli.Flag{
			repoOfCodeFlag(),
			&cli.BoolFlag{Name: "from-forge", Aliases: []string{"github"}, Usage: "have a worker read the repo from its forge, in place of DIR", DisableDefaultText: true},
			&cli.StringFlag{Name: "ref", Usage: "with --from-forge, the branch, tag or commit `REF`", DefaultText: "the default branch"},
			detachFlag(),
		},
		Action: s.index,
	}
}

func (s *session) index(c *cli.Context) error {
	request, err := s.indexRequest(c)
	if err != nil {
		return err
	}
	if err := s.open(); err != nil {
		return err
	}
	show, done := s.progress()
	request.Staged = func(files int) { show("stored " + render.Count(files, "file")) }
	id, err := s.pipeline.RequestIndex(s.ctx, request)
	if done(); err != nil {
		return err
	}
	var result pipeline.IndexResult
	err = s.await(0, func() (bool, string, []int64, error) {
		if result, err = s.pipeline.IndexResult(s.ctx, id); err != nil {
			return false, "", nil, err
		}
		note := fmt.Sprintf("%s: %s", result.Repo, result.Phase)
		if result.Error != nil {
			note += ": will try again: " + result.Error.Message
		} else if result.Left > 0 {
			note += ", " + render.Count(result.Left, "file") + " left"
		}
		// Search works without the vectors, so nobody is kept waiting for a provider.
		return c.Bool("detach") || result.Status.Ended() || result.Published() && result.Error != nil, note, []int64{id}, nil
	})
	if err != nil {
		return err
	}
	if result.Status == store.Failed && !result.Published() {
		return result.Error
	}
	if result.Status == store.Done && !c.Bool("detach") {
		_, err = s.awaitTasks([]int64{id}, render.Task) // for the tasks that follow from it
	}
	return s.print(result, err, func(page *render.Page) { render.Index(page, result) })
}

func (s *session) indexRequest(c *cli.Context) (request pipeline.IndexRequest, err error) {
	request.Dir, request.Ref = c.Args().First(), c.String("ref")
	switch fromForge := c.Bool("from-forge"); {
	case c.NArg() > 1:
		err = errors.New("give one folder")
	case fromForge && c.NArg() > 0:
		err = errors.New("give either DIR or --from-forge")
	case !fromForge && c.IsSet("ref"):
		err = errors.New("--ref needs --from-forge")
	case c.NArg() > 0 && request.Dir == "", c.IsSet("ref") && request.Ref == "":
		// Usually a script's unset variable, which must not pass for the default.
		err = errors.New("DIR or --ref is empty")
	case !fromForge && request.Dir == "":
		// From a folder below the top, "." would replace the index with a part of it.
		if _, request.Dir = pipeline.OriginOf(s.ctx, "."); request.Dir == "" {
			err = errors.New("this is not a git checkout, so name the folder to index")
		}
	}
	if err != nil {
		return request, usageError(c, err, false)
	}
	if request.Dir == "" && s.offForge != nil {
		return request, s.offForge
	}
	request.Repo, err = s.repoOfCode(c, cmp.Or(request.Dir, "."))
	return request, err
}
