package store

import "context"

// Versions returns those of the server and of the database's vector extension.
func (s *Store) Versions(ctx context.Context) (postgres, pgvector string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1), extversion
		FROM pg_extension WHERE extname = 'vector'`).Scan(&postgres, &pgvector)
	return postgres, pgvector, err
}
