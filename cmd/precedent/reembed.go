package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) reembedCommand() *cli.Command { return &cli.Command{Name: "reembed"} }
