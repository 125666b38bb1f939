package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/marked"
	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

type exportedRules struct {
	pipeline.Handbook
	// Changed says whether the file of --into was written.
	Changed bool `json:"changed"`
}

func (s *session) exportRules(c *cli.Context) error {
	into := c.String("into")
	if c.IsSet("into") && (into == "" || into == "-") {
		return usageError(c, errors.New("--into needs a file; without it the rules go to standard output"), false)
	}
	book, err := s.pipeline.Handbook(s.ctx, c.String("repo"))
	if err != nil {
		return err
	}
	if into == "" {
		return s.print(exportedRules{Handbook: book}, nil, func(page *render.Page) { page.Block("", book.Markdown, 0) })
	}
	changed, err := marked.Write(into, book.Markdown)
	if err != nil {
		return err
	}
	return s.print(exportedRules{book, changed}, nil, func(page *render.Page) {
		verb := "already has"
		if changed {
			verb = "now has"
		}
		page.Line("%s %s %s and %d proposed.", into, verb, render.Count(book.Approved, "approved rule"), book.Proposed)
	})
}
