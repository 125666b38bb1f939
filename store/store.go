// Package store holds all of precedent's SQL, a file per subject.
package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"precedent/internal/fault"
)

// Store is a pool of connections to a migrated database.
type Store struct {
	pool   *pgxpool.Pool
	pooled bool
}

const (
	// A worker needs a connection for each job, River's listener and the
	// heartbeats at once. A DSN's pool_max_conns overrides this.
	defaultMaxConns = 16
	connectTimeout  = 10 * time.Second
)

// Open connects to the database and brings its schema up to date.
func Open(ctx context.Context, dsn string) (*Store, error) {
	cfg, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		// pgx quotes the DSN in this error.
		return nil, fault.New(fault.ConfigInvalid, "the Postgres DSN cannot be parsed").
			WithHint("write store.dsn or PRECEDENT_PG_DSN as a postgres:// URL, with special characters percent-encoded")
	}
	if !strings.Contains(dsn, "pool_max_conns") {
		cfg.MaxConns = defaultMaxConns
	}
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = connectTimeout
	}
	s, err := connect(ctx, cfg)
	if err != nil {
		return nil, Classify(err)
	}
	if err := s.migrate(ctx); err != nil {
		s.Close()
		return nil, Classify(err)
	}
	return s, nil
}

// connect finds out whether there is a pooler, and chooses how statements are sent.
// A transaction pooler cannot keep prepared statements. Of pgx's other modes, only
// cache_describe is safe through one and also knows the types of our parameters.
func connect(ctx context.Context, cfg *pgxpool.Config) (*Store, error) {
	if cfg.ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// The pool is kept if the connection is direct, so that most commands connect only once.
	direct := cfg.Copy()
	direct.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := ownSession(ctx, conn); err != nil {
			return err
		}
		return registerVector(ctx, conn)
	}
	pool, err := pgxpool.NewWithConfig(ctx, direct)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Acquire(ctx)
	if err == nil {
		conn.Release()
	}
	if err == nil || errors.Is(err, errNoVector) {
		return &Store{pool: pool}, nil
	}
	pool.Close()
	if !errors.Is(err, errPooler) {
		return nil, err
	}
	cfg.AfterConnect, cfg.ConnConfig.DefaultQueryExecMode = registerVector, pgx.QueryExecModeCacheDescribe
	pool, err = pgxpool.NewWithConfig(ctx, cfg)
	return &Store{pool: pool, pooled: true}, err
}

var errPooler = errors.New("the connection goes through a pooler")

// ownSession returns the process id of the connection's session, or errPooler:
// a pooler gives its clients ids of its own.
func ownSession(ctx context.Context, conn *pgx.Conn) (pid uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	if err == nil && pid != conn.PgConn().PID() {
		err = errPooler
	}
	return pid, err
}

// Pooled reports whether connections go through a pooler, which may pass on no notifications.
func (s *Store) Pooled() bool { return s.pooled }

// Separate returns a store on the same database with up to n connections of its
// own, so that neither store's users can keep the other's waiting.
func (s *Store) Separate(ctx context.Context, n int32) (*Store, error) {
	cfg := s.pool.Config()
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = min(n, cfg.MaxConns), 0, 0
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	return &Store{pool: pool, pooled: s.pooled}, err
}

var errNoVector = errors.New("the vector extension is not installed")

func registerVector(ctx context.Context, conn *pgx.Conn) error {
	err := pgxvector.RegisterTypes(ctx, conn)
	// The library has no typed error for a missing extension.
	if err != nil && strings.Contains(err.Error(), "vector type not found") {
		return errNoVector
	}
	return err
}

// Close waits for the connections in use, and closes them all.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return Classify(s.pool.Ping(ctx)) }

// Pool is for River, which shares the store's connections.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }
