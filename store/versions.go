package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
)

// Versions returns those of the server and of the database's vector extension.
func (s *Store) Versions(ctx context.Context) (postgres, pgvector string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1), extversion
		FROM pg_extension WHERE extname = 'vector'`).Scan(&postgres, &pgvector)
	return postgres, pgvector, err
}

func errOldPgvector(version string) error {
	return fault.New(fault.StoreUnavailable, "pgvector is at version %s, and 0.8 or later is needed", version).
		WithHint("upgrade it on the server, then as a superuser run in this database: ALTER EXTENSION vector UPDATE")
}

// Check tries what work will need of the database beyond opening it. A warning
// is about a setting that only larger work runs into.
func (s *Store) Check(ctx context.Context) (warning *fault.Error, err error) {
	_, pgvector, err := s.Versions(ctx)
	if err != nil {
		return nil, err
	}
	var major, minor int
	if _, err := fmt.Sscanf(pgvector, "%d.%d", &major, &minor); err == nil && major == 0 && minor < 8 {
		return nil, errOldPgvector(pgvector)
	}
	// A slice of an import lasts up to a minute, and other writers can wait that long for its locks.
	var setting string
	var limit time.Duration
	rows, _ := s.pool.Query(ctx, `
		SELECT name, setting::bigint * interval '1 ms' FROM pg_settings
		WHERE name IN ('statement_timeout', 'lock_timeout') AND setting::bigint BETWEEN 1 AND 59999`)
	_, err = pgx.ForEachRow(rows, []any{&setting, &limit}, func() error {
		warning = fault.New(fault.StoreLimit, "%s is %s, which an import or a purge can exceed", setting, limit).WithHint("%s", liftTimeout(setting))
		return nil
	})
	if err != nil {
		return nil, err
	}
	// This writes a megabyte, which a full disk or a replica refuses. A role need not be allowed to try.
	_, err = s.pool.Exec(ctx, `CREATE TEMP TABLE precedent_probe ON COMMIT DROP AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)`)
	if hasState(err, insufficientPrivilege) {
		err = nil
	}
	return warning, err
}
