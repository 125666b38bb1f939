package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) completionCommand() *cli.Command { return &cli.Command{Name: "completion"} }
