package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) admitCommand() *cli.Command { return &cli.Command{Name: "admit"} }
