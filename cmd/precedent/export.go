package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) exportCommand() *cli.Command { return &cli.Command{Name: "export"} }
