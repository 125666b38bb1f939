package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) doctorCommand() *cli.Command { return &cli.Command{Name: "doctor"} }
