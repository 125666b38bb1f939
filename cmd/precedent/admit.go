package main

import (
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

func (s *session) admitCommand() *cli.Command {
	return &cli.Command{
		Name:  "admit",
		Usage: "draft a manifest for bulk embedding, say why admission fails, or revalidate it",
		Description: "While the config names no manifest, admit drafts one from the newest evidence of `precedent eval`.\n" +
			"Once it names one, admit checks it, ends any withdrawal, and wakes the work that was paused.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "draft", Usage: "draft a manifest although the config names one", DisableDefaultText: true},
			&cli.StringFlag{Name: "evidence", Usage: "draft from this `FILE`, and not from the newest evidence"},
			&cli.BoolFlag{Name: "pin-release", Usage: "draft a manifest that admits this binary's commit alone", DisableDefaultText: true},
		},
		Action: func(c *cli.Context) error {
			if err := s.open(); err != nil {
				return err
			}
			result, err := s.pipeline.Admit(s.ctx, pipeline.AdmitRequest{
				Draft: c.Bool("draft"), Evidence: c.String("evidence"), PinRelease: c.Bool("pin-release"),
			})
			return s.print(result, err, func(page *render.Page) { render.Admission(page, result, s.cfg.Dir) })
		},
	}
}
