package main

import (
	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
)

func (s *session) statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show repos, jobs, leases and spend",
		Action: func(*cli.Context) error {
			if err := s.open(); err != nil {
				return err
			}
			status, err := s.pipeline.Status(s.ctx)
			if err != nil {
				return err
			}
			return s.print(status, nil, func(page *render.Page) { render.Status(page, status) })
		},
	}
}
