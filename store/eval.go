package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/migrations"
)

// NewestOccurrences returns the repo's last comments, oldest first, and how many
// it has in all. Those with no date come first, by pull request.
func (s *Store) NewestOccurrences(ctx context.Context, repo Repo, limit int) (newest []finding.Occurrence, stored int, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+threadColumns+`, chosen.stored
		FROM (SELECT id, count(*) OVER () AS stored FROM occurrences WHERE repo_id = $1
		      ORDER BY created_at DESC NULLS LAST, pr DESC, id DESC LIMIT $2) chosen
		JOIN occurrences o USING (id) JOIN findings f ON f.id = o.finding_id
		ORDER BY o.created_at NULLS FIRST, o.pr, o.id`, repo.ID, limit)
	newest, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (finding.Occurrence, error) {
		t, err := scanThread(row, &stored)
		return t.Occurrence, err
	})
	return newest, stored, err
}

// Scratch returns an empty store for trials. It is one connection on which a
// temporary table hides each of ours, so the same SQL runs, nobody else sees
// its rows, and Postgres drops them however the process ends. It has no
// triggers or foreign keys, so nothing should be deleted from it.
func (s *Store) Scratch(ctx context.Context) (*Store, error) {
	cfg := s.pool.Config()
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = 1, 0, 0
	cfg.MaxConnLifetime, cfg.MaxConnLifetimeJitter, cfg.MaxConnIdleTime = math.MaxInt64/2, 0, math.MaxInt64/2
	var used atomic.Bool
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if used.Swap(true) {
			return fault.New(fault.StoreUnavailable, "the connection that held the scratch tables was lost").
				WithHint("run the command again")
		}
		if err := registerVector(ctx, conn); err != nil {
			return err
		}
		return hideTables(ctx, conn)
	}
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return &Store{pool: pool}, nil
}

func hideTables(ctx context.Context, conn *pgx.Conn) error {
	// A pooler could hand our session, temporary tables and all, to a worker, and hand us the real tables.
	pid, err := ownSession(ctx, conn)
	if errors.Is(err, errPooler) {
		return fault.New(fault.StoreUnavailable, "scratch tables need a session of their own, and this connection goes through a pooler").
			WithHint("for this command, set PRECEDENT_PG_DSN to the server's direct address")
	} else if err != nil {
		return err
	}
	tables, err := ourTables()
	if err != nil {
		return err
	}
	var sql strings.Builder
	sql.WriteString(`SET temp_buffers = '128MB'; SELECT set_config('search_path', 'pg_temp, ' || current_setting('search_path'), false);`)
	for _, table := range tables {
		fmt.Fprintf(&sql, `CREATE TEMP TABLE %s (LIKE %[1]s INCLUDING ALL);`, table)
	}
	// Advisory locks are keyed by repo id, and shared with the real repos.
	fmt.Fprintf(&sql, `ALTER TABLE pg_temp.repos ALTER id RESTART WITH %d`, 1<<30+4*(pid%(1<<24)))
	_, err = conn.Exec(ctx, sql.String())
	if hasState(err, insufficientPrivilege) {
		return fault.New(fault.StoreUnavailable, "this role may not create temporary tables").WithCause(err).
			WithHint("as the database's owner, run: GRANT TEMPORARY ON DATABASE <name> TO <role>")
	}
	return err
}

// ourTables reads the migrations, as the schema may hold other programs' tables too.
func ourTables() (tables []string, err error) {
	names, err := fs.Glob(migrations.Files, "*.sql")
	created := regexp.MustCompile(`(?m)^CREATE (?:UNLOGGED )?TABLE (?:IF NOT EXISTS )?(\w+)`)
	for _, name := range names {
		sql, err := fs.ReadFile(migrations.Files, name)
		if err != nil {
			return nil, err
		}
		for _, match := range created.FindAllSubmatch(sql, -1) {
			tables = append(tables, string(match[1]))
		}
	}
	return tables, err
}
