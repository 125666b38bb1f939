package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) serveCommand() *cli.Command { return &cli.Command{Name: "serve"} }
