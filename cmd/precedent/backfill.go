package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) backfillCommand() *cli.Command { return &cli.Command{Name: "backfill"} }
