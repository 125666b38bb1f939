// Package store holds all of precedent's SQL, a file per subject.
package store

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"precedent/internal/fault"
)

// Store is a pool of connections to a migrated database.
type Store struct {
	pool *pgxpool.Pool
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
	cfg.AfterConnect = registerVector
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, Classify(err)
	}
	s := &Store{pool: pool}
	if err := s.migrate(ctx); err != nil {
		pool.Close()
		return nil, Classify(err)
	}
	return s, nil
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

// Classify gives a typed error for a database that cannot be reached, and
// returns any other error as it is. Store methods return the driver's errors;
// this is called once, where an error is shown or recorded.
func Classify(err error) error {
	var (
		typed   *fault.Error
		connect *pgconn.ConnectError
		server  *pgconn.PgError
		network *net.OpError
	)
	cause := "the connection was lost"
	switch {
	case err == nil, errors.As(err, &typed), errors.Is(err, context.Canceled):
		return err
	case errors.As(err, &server):
		if !errors.As(err, &connect) && server.SeverityUnlocalized != "FATAL" {
			return err
		}
		cause = describeRefusal(server.Code)
	case errors.As(err, &connect):
		cause = "no server answered"
	case !errors.As(err, &network) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, pgconn.ErrConnClosed):
		return err
	}
	return fault.New(fault.StoreUnavailable, "Postgres is unavailable: %s", cause).WithCause(err).Transient().
		WithHint("check the server, and store.dsn or PRECEDENT_PG_DSN; `precedent doctor` tests them")
}

// describeRefusal words a SQLSTATE, as the server's message repeats parts of the DSN.
func describeRefusal(sqlstate string) string {
	switch sqlstate {
	case "28000", "28P01":
		return "it refused the role or its password"
	case "3D000":
		return "the database does not exist"
	case "53300":
		return "it has too many connections"
	case "57P01", "57P02", "57P03":
		return "it is starting or shutting down"
	}
	return "it closed the connection with SQLSTATE " + sqlstate
}
