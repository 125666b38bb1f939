package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) symbolCommand() *cli.Command { return &cli.Command{Name: "symbol"} }
