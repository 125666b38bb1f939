package main

import "github.com/urfave/cli/v2"

// PLACEHOLDER
func (s *session) dbCommand() *cli.Command { return &cli.Command{Name: "db"} }

func (s *session) dsn() (string, error) { return s.cfg.Store.DSN, nil }
