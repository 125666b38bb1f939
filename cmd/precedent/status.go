package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) statusCommand() *cli.Command { return &cli.Command{Name: "status"} }
