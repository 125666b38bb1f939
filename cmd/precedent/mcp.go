package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) mcpCommand() *cli.Command { return &cli.Command{Name: "mcp"} }
