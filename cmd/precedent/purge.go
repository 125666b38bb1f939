package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) purgeCommand() *cli.Command { return &cli.Command{Name: "purge"} }
