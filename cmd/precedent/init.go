package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) initCommand() *cli.Command { return &cli.Command{Name: "init"} }
