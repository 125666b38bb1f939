package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/privatepg"
	"precedent/cmd/precedent/internal/render"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/store"
)

func (s *session) dbCommand() *cli.Command {
	return &cli.Command{
		Name:  "db",
		Usage: "manage the private Postgres, and the schema",
		Subcommands: []*cli.Command{
			{Name: "start", Usage: "start the private Postgres, installing it if need be", Action: s.dbStart},
			{Name: "stop", Usage: "stop the private Postgres; its data stays", Action: s.dbStop},
			{Name: "dsn", Usage: "start the private Postgres, and print its address for psql or pg_dump", Action: s.dbDSN},
			{Name: "migrate", Usage: "bring the schema of the database in use up to date", Action: s.dbMigrate},
		},
	}
}

// dsn is the user's own, or else that of the private Postgres, which it starts.
func (s *session) dsn() (string, error) {
	if s.cfg.Store.DSN != "" {
		return s.cfg.Store.DSN, nil
	}
	return s.privatePostgres(s.cfg.DataDir).Start(s.ctx)
}

func (s *session) privatePostgres(dataDir string) *privatepg.Server {
	return privatepg.New(dataDir, func(message string) { _, _ = fmt.Fprintln(s.stderr, message) })
}

// startPrivate refuses when the user has a database of their own: its DSN must
// not be shown, and the private one would not be the database in use.
func (s *session) startPrivate() (dsn string, err error) {
	if err := s.load(); err != nil {
		return "", err
	}
	if s.cfg.Store.DSN != "" {
		return "", fault.New(fault.Usage, "precedent is set to use your own Postgres, which it does not start and whose DSN it never prints").
			WithHint("for the private Postgres, unset PRECEDENT_PG_DSN and store.dsn")
	}
	return s.dsn()
}

func (s *session) dbStart(*cli.Context) error {
	dsn, err := s.startPrivate()
	if err != nil {
		return err
	}
	if err := s.open(); err != nil {
		return err
	}
	dir := s.privatePostgres(s.cfg.DataDir).Dir()
	return s.print(map[string]string{"dsn": dsn, "folder": dir}, nil, func(page *render.Page) {
		page.Line("The private Postgres is running in %s. `precedent db stop` stops it.", dir)
	})
}

func (s *session) dbDSN(*cli.Context) error {
	dsn, err := s.startPrivate()
	if err != nil {
		return err
	}
	return s.print(map[string]string{"dsn": dsn}, nil, func(page *render.Page) { page.Line("%s", dsn) })
}

// dbStop reads no config, so that a broken one cannot keep a server running.
func (s *session) dbStop(*cli.Context) error {
	_, dataDir, err := config.Dirs()
	if err != nil {
		return err
	}
	stopped, err := s.privatePostgres(dataDir).Stop(s.ctx)
	if err != nil {
		return err
	}
	return s.print(map[string]bool{"stopped": stopped}, nil, func(page *render.Page) {
		if stopped {
			page.Line("The private Postgres has stopped.")
		} else {
			page.Line("The private Postgres was not running.")
		}
	})
}

func (s *session) dbMigrate(*cli.Context) error {
	if err := s.open(); err != nil {
		return err
	}
	version := store.SchemaVersion()
	return s.print(map[string]int64{"schema_version": version}, nil, func(page *render.Page) {
		page.Line("The schema is up to date, at version %d.", version)
	})
}
