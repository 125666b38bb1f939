package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"
)

func (s *session) exportCommand() *cli.Command {
	return &cli.Command{
		Name:  "export",
		Usage: "write a repo's history and rules to standard output, in a form that backfill reads",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "the `REPO` to export"},
			&cli.StringFlag{Name: "format", Value: "jsonl", Usage: "`FORMAT`: jsonl or csv"},
		},
		Action: func(c *cli.Context) error {
			if c.String("repo") == "" {
				return usageError(c, errors.New("name the repo with --repo"), false)
			}
			if err := s.open(); err != nil {
				return err
			}
			// The records are the output, so even -o json wraps only an error.
			return s.pipeline.Export(s.ctx, c.String("repo"), strings.ToLower(c.String("format")), s.stdout)
		},
	}
}
