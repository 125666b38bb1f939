package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"precedent/internal/fault"
	"precedent/migrations"
)

// Advisory locks take a class and a key. The classes spell "pre" and a number,
// to stay clear of other programs in the same database.
const (
	lockMigration int32 = 0x70726501
	lockRepo      int32 = 0x70726502
	lockPull      int32 = 0x70726503
)

const migrationTable = "precedent_migrations"

// SchemaVersion is the number of the last migration that this binary knows.
func SchemaVersion() int64 {
	names, _ := fs.Glob(migrations.Files, "*.sql")
	version, _ := goose.NumericComponent(names[len(names)-1])
	return version
}

// migrate costs one query when the schema is current, as every command calls it.
//
// River's tables are migrated first, so a current version of ours vouches for
// them too. An upgrade of River that adds a migration needs one of ours with it.
func (s *Store) migrate(ctx context.Context) error {
	var version int64
	err := s.pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM `+migrationTable).Scan(&version)
	switch {
	case err != nil && !errors.Is(err, errNoVector) && !hasState(err, undefinedTable):
		return err
	case version == SchemaVersion():
		return nil
	case version > SchemaVersion():
		return fault.New(fault.StoreTooNew, "the database has schema version %d, and this binary knows only %d", version, SchemaVersion()).
			WithHint("upgrade precedent; nothing was changed")
	}

	// Vector types cannot be registered before the extension exists.
	cfg := s.pool.Config()
	cfg.AfterConnect, cfg.MaxConns = nil, 3
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()

	// Neither migrator locks by itself. The lock ends with this transaction,
	// which holds nothing else, and so also works through a transaction pooler.
	return pgx.BeginFunc(ctx, pool, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, lockMigration); err != nil {
			return err
		}
		if err := installVector(ctx, pool); err != nil {
			return err
		}
		err := applyMigrations(ctx, pool)
		if hasState(err, insufficientPrivilege) {
			return fault.New(fault.StoreUnavailable, "this role may not create tables in the database").WithCause(err).
				WithHint("as the database's owner, run: GRANT CREATE ON SCHEMA public TO <role>")
		}
		return err
	})
}

func installVector(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS vector`)
	switch {
	case hasState(err, insufficientPrivilege):
		return fault.New(fault.StoreUnavailable, "the database lacks the vector extension, and this role may not install it").
			WithHint("as a superuser, run in this database: CREATE EXTENSION vector")
	case hasState(err, featureNotSupported), hasState(err, undefinedFile):
		return fault.New(fault.StoreUnavailable, "pgvector is not installed on the Postgres server").
			WithHint("install pgvector 0.8 or later there, or leave the DSN empty to use the private Postgres")
	case err != nil:
		return err
	}
	var (
		version, schema string
		onPath, halfvec bool
	)
	err = pool.QueryRow(ctx, `
		SELECT extversion, extnamespace::regnamespace::text, to_regtype('vector') IS NOT NULL, to_regtype('halfvec') IS NOT NULL
		FROM pg_extension WHERE extname = 'vector'`).Scan(&version, &schema, &onPath, &halfvec)
	switch {
	case err != nil:
		return err
	case !onPath:
		return fault.New(fault.StoreUnavailable, "pgvector is installed in the schema %s, which is not on this role's search_path", schema).
			WithHint("run: GRANT USAGE ON SCHEMA %[1]s TO <role>; ALTER ROLE <role> SET search_path = public, %[1]s", schema)
	case !halfvec:
		return errOldPgvector(version)
	}
	return nil
}

func applyMigrations(ctx context.Context, pool *pgxpool.Pool) error {
	queue, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	db := stdlib.OpenDBFromPool(pool)
	ours, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName(migrationTable))
	if err == nil {
		_, err = ours.Up(ctx)
	}
	return errors.Join(err, db.Close())
}

// SQLSTATE codes.
const (
	featureNotSupported   = "0A000"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	undefinedFile         = "58P01"
)

func hasState(err error, sqlstate string) bool {
	var server *pgconn.PgError
	return errors.As(err, &server) && server.Code == sqlstate
}
