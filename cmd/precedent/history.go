package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/finding"
	"precedent/pipeline"
)

func (s *session) historyCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "search what reviewers said, replies included",
		ArgsUsage: "WORDS",
		Description: "A thread must have every word. Besides words it takes '\"a phrase\"', @login, path:207,\n" +
			"and '#12' for the threads of a pull request.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Value: ".", Usage: "the `REPO` whose history to search"},
			&cli.StringFlag{Name: "outcome", Usage: "show only threads with this `OUTCOME`: accepted, dismissed or unknown"},
			&cli.IntFlag{Name: "limit", Value: 10, Usage: "show `N` threads"},
			&cli.IntFlag{Name: "offset", Usage: "skip the first `N` threads"},
		},
		Action: s.history,
	}
}

func (s *session) history(c *cli.Context) error {
	if !c.Args().Present() {
		return usageError(c, errors.New("give the words to search for"), false)
	}
	query := pipeline.FindingsQuery{Text: strings.Join(c.Args().Slice(), " "), Outcome: finding.Outcome(c.String("outcome")), Limit: c.Int("limit")}
	if query.Repo = c.String("repo"); query.Repo == "" {
		return misuse(c, "--repo is empty", "")
	}
	if err := s.open(); err != nil {
		return err
	}
	found, err := s.pipeline.History(s.ctx, pipeline.HistoryRequest{Query: query, Offset: c.Int("offset")})
	if err != nil {
		return err
	}
	return s.print(found, nil, func(page *render.Page) { render.Threads(page, found) })
}
