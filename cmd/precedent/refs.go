package main

import (
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

func (s *session) refsCommand() *cli.Command {
	return &cli.Command{
		Name:      "refs",
		Usage:     "list the calls of a function, or the uses of any other name",
		ArgsUsage: "NAME",
		Flags: []cli.Flag{
			repoOfCodeFlag(),
			&cli.BoolFlag{Name: "all", Usage: "list every kind of site: calls, other uses and definitions", DisableDefaultText: true},
			&cli.IntFlag{Name: "limit", Value: 200, Usage: "show `N` sites"},
		},
		Action: func(c *cli.Context) error {
			repo, err := s.openLookup(c)
			if err != nil {
				return err
			}
			answer, err := s.pipeline.Refs(s.ctx, pipeline.RefsRequest{Repo: repo, Name: c.Args().First(), All: c.Bool("all"), Limit: c.Int("limit")})
			if err != nil {
				return err
			}
			return s.print(answer, envelope.NeedIndex(answer.Index, repo), func(page *render.Page) { render.Refs(page, answer) })
		},
	}
}
