package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) recallCommand() *cli.Command { return &cli.Command{Name: "recall"} }
