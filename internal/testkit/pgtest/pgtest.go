// Package pgtest gives each test a database of its own on a real Postgres.
package pgtest

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DSN creates an empty database, dropped when the test ends. It skips the test
// unless PRECEDENT_TEST_PG_DSN names a superuser on a server with pgvector.
func DSN(t testing.TB) string {
	t.Helper()
	admin := os.Getenv("PRECEDENT_TEST_PG_DSN")
	if admin == "" {
		t.Skip("database test: set PRECEDENT_TEST_PG_DSN, or run scripts/test")
	}
	name := "precedent_test_" + strings.ToLower(rand.Text())
	Exec(t, admin, `CREATE DATABASE `+name)
	t.Cleanup(func() { Exec(t, admin, `DROP DATABASE `+name+` WITH (FORCE)`) })
	return With(admin, "dbname", name)
}

// With overrides one connection parameter in either form of DSN.
func With(dsn, key, value string) string {
	u, err := url.Parse(dsn)
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") {
		return dsn + " " + key + "=" + value
	}
	query := u.Query()
	query.Set(key, value)
	u.RawQuery = query.Encode()
	return u.String()
}

// Exec runs SQL on a connection of its own. It also works during cleanup.
func Exec(t testing.TB, dsn, sql string, args ...any) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Value returns the single value that a query gives.
func Value[T any](t testing.TB, pool *pgxpool.Pool, sql string, args ...any) T {
	t.Helper()
	var value T
	if err := pool.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return value
}

// Relay passes each connection on to the DSN's server, until the listener is closed.
func Relay(listener net.Listener, dsn string) {
	config, err := pgconn.ParseConfig(dsn)
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err != nil {
			return
		}
		go func() {
			defer func() { _ = client.Close() }()
			server, err := net.Dial(pgconn.NetworkAddress(config.Host, config.Port))
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(server, client) // either side may hang up
				_ = server.Close()
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
