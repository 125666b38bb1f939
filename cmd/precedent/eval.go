package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

func (s *session) evalCommand() *cli.Command {
	return &cli.Command{
		Name:  "eval",
		Usage: "measure whether memory helps on a repo, and write the evidence and a report",
		Description: "Replays the repo's stored history in time order, apart from its real data. A remote embedder is sent\n" +
			"a bounded sample, under the catalog's ceilings. The exit status is 1 if a gate fails.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "the `REPO` to measure"},
			&cli.StringFlag{Name: "out", Usage: "write evidence.json and report.html in `DIR`", DefaultText: "a new folder beside config.toml"},
		},
		Action: func(c *cli.Context) error {
			if c.String("repo") == "" {
				return usageError(c, errors.New("eval needs --repo"), false)
			}
			if err := s.open(); err != nil {
				return err
			}
			show, done := s.progress()
			result, err := s.pipeline.Eval(s.ctx, pipeline.EvalRequest{Repo: c.String("repo"), Out: c.String("out"), Progress: show})
			done()
			if result.Evidence == "" {
				return err
			}
			return s.print(result, err, func(page *render.Page) { render.Evaluation(page, result, !s.cfg.Embedding.Local()) })
		},
	}
}
