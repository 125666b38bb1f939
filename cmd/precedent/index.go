package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) indexCommand() *cli.Command { return &cli.Command{Name: "index"} }
