package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) evalCommand() *cli.Command { return &cli.Command{Name: "eval"} }
