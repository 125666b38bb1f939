package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) searchCommand() *cli.Command { return &cli.Command{Name: "search"} }
