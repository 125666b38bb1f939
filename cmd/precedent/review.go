package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) reviewCommand() *cli.Command { return &cli.Command{Name: "review"} }
