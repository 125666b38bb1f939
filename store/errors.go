package store

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"precedent/internal/fault"
)

// Classify gives a typed error for a database that cannot be reached or
// has hit a limit, and returns any other error as it is. Store methods return the driver's errors;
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
		if limit := describeLimit(server.Code); limit != nil {
			return limit.WithCause(err).Transient()
		}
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
	case "08P01":
		return "it or its pooler refused the connection; a pooler does so when it is full, or does not know the database or a parameter of the DSN"
	case "53300":
		return "it has too many connections"
	case "57P01", "57P02", "57P03":
		return "it is starting or shutting down"
	}
	return "it closed the connection with SQLSTATE " + sqlstate
}

// describeLimit words a SQLSTATE that the server's operator can mend, and returns nil for any other.
func describeLimit(sqlstate string) *fault.Error {
	limit := func(what, mend string) *fault.Error {
		return fault.New(fault.StoreLimit, "Postgres %s", what).WithHint("%s", mend)
	}
	switch sqlstate {
	case "53100":
		return limit("has no space left on its disk", "free some, or enlarge the disk")
	case "53200", "53400":
		return limit("ran out of memory, or of temporary space", "see the server's log, and its temp_file_limit")
	case "25006":
		return limit("is read-only", "point the DSN at the primary; a hosted server also turns read-only when its disk is full")
	case "57014":
		return limit("cancelled a statement, as it does after statement_timeout", liftTimeout("statement_timeout"))
	case "55P03":
		return limit("gave up on a lock after lock_timeout", liftTimeout("lock_timeout"))
	case insufficientPrivilege:
		return limit("denies this role access to precedent's tables", "connect as the role that created them, or grant this one all privileges on them")
	}
	return nil
}

func liftTimeout(setting string) string {
	return "precedent bounds its own work, so lift the limit: ALTER ROLE <role> SET " + setting + " = 0"
}
