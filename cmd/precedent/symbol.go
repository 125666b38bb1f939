package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/render"
	"precedent/pipeline"
)

func (s *session) symbolCommand() *cli.Command {
	return &cli.Command{
		Name:      "symbol",
		Usage:     "show where a name is defined",
		ArgsUsage: "NAME",
		Flags: []cli.Flag{
			repoOfCodeFlag(),
			&cli.StringFlag{Name: "kind", Usage: "show only this `KIND`, such as function, method, class, interface, type or constant"},
			&cli.BoolFlag{Name: "exact", Usage: "leave out other spellings and longer names", DisableDefaultText: true},
			&cli.IntFlag{Name: "limit", Value: 20, Usage: "show `N` definitions"},
		},
		Action: func(c *cli.Context) error {
			repo, err := s.openLookup(c)
			if err != nil {
				return err
			}
			answer, err := s.pipeline.Symbol(s.ctx, pipeline.SymbolRequest{
				Repo: repo, Name: c.Args().First(), Kind: c.String("kind"), Exact: c.Bool("exact"), Limit: c.Int("limit"),
			})
			if err != nil {
				return err
			}
			return s.print(answer, envelope.NeedIndex(answer.Index, repo), func(page *render.Page) { render.Symbols(page, answer) })
		},
	}
}

// openLookup checks a command that takes one name, opens the store, and returns the repo.
func (s *session) openLookup(c *cli.Context) (repo string, err error) {
	if c.NArg() != 1 {
		return "", usageError(c, errors.New("give one name, such as NewClient or Client.Start"), false)
	}
	if repo, err = s.repoOfCode(c, "."); err != nil {
		return "", err
	}
	return repo, s.open()
}
