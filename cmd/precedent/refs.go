package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) refsCommand() *cli.Command { return &cli.Command{Name: "refs"} }
