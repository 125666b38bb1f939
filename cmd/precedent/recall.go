package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

func (s *session) recallCommand() *cli.Command {
	return &cli.Command{
		Name:      "recall",
		Usage:     "show the precedents of a diff, with no model",
		UsageText: "precedent recall --repo OWNER/NAME --diff FILE\nprecedent recall --batch FILE",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "search the history of `OWNER/NAME`"},
			&cli.StringFlag{Name: "diff", Usage: "read a unified diff from `FILE`; - is standard input"},
			&cli.StringFlag{Name: "batch", Usage: `answer each {"id","repo","diff"} line of ` + "`FILE`" + ` with an {"id","precedents"} line`},
			&cli.BoolFlag{Name: "all", Usage: "also list precedents under the threshold", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "retrievers", Usage: "use only a `LIST` of " + strings.Join(pipeline.Retrievers(), ", ")},
		},
		Action: s.recall,
	}
}

func (s *session) recall(c *cli.Context) error {
	req := pipeline.RecallRequest{Repo: c.String("repo"), All: c.Bool("all")}
	for _, list := range c.StringSlice("retrievers") {
		req.Retrievers = append(req.Retrievers, strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))...)
	}
	diff, batch := c.String("diff"), c.String("batch")
	switch {
	case (diff == "") == (batch == ""):
		return usageError(c, errors.New("give either --diff or --batch"), false)
	case diff != "" && req.Repo == "":
		return usageError(c, errors.New("--diff needs --repo"), false)
	}
	input, err := s.input(diff + batch)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if err := s.open(); err != nil {
		return err
	}
	if batch != "" {
		return s.recallBatch(input, req)
	}
	req.Diff = input
	recalled, err := s.pipeline.Recall(s.ctx, req)
	return s.print(recalled, err, func(page *render.Page) { render.Recalled(page, recalled) })
}
