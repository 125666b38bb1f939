package main

import (
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/mcpserver"
	"precedent/pipeline"
)

func (s *session) mcpCommand() *cli.Command {
	return &cli.Command{
		Name:  "mcp",
		Usage: "serve recall, search and review to a coding agent, on standard input and output",
		Flags: []cli.Flag{repoOfCodeFlag()},
		Action: func(c *cli.Context) error {
			if err := s.open(); err != nil {
				return err
			}
			// A host may start the server anywhere, and then each call names its repo.
			repo, err := s.repoOfCode(c, ".")
			if err != nil && c.IsSet("repo") {
				return err
			}
			server, unfinished := mcpserver.New(mcpserver.Tools{Pipeline: s.pipeline, Repo: repo, AwaitReview: s.awaitReview}, version())
			err = server.Run(s.ctx, &mcp.IOTransport{
				Reader: io.NopCloser(s.stdin), Writer: keptOpen{s.stdout},
				// JSON's escapes can double a diff, whose own limit should be the one that speaks.
				MaxLineLength: 2 * pipeline.MaxDiffBytes,
			})
			// Nobody is left to read these, and a later worker would pay for them.
			for _, id := range unfinished(s.hurry) {
				s.log.Info(s.withdraw(fmt.Sprint("review-", id)).Error())
			}
			if s.ctx.Err() != nil {
				return nil
			}
			return err
		},
	}
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
