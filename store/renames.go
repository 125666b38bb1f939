package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	names "precedent/internal/repo"
)

// RepoOnForge returns the stored repo that the forge knows by that id, whatever
// it is called here. A repo whose id was never seen is found by formerName.
func (s *Store) RepoOnForge(ctx context.Context, forgeID, name, formerName string) (repo Repo, ok bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT id, name, epoch FROM repos WHERE forge_id = $1 AND $1 <> '' OR forge_id = '' AND name = $3
		ORDER BY name = $2 DESC, forge_id DESC LIMIT 1`, forgeID, name, formerName).Scan(&repo.ID, &repo.Name, &repo.Epoch)
	if errors.Is(err, pgx.ErrNoRows) {
		return repo, false, nil
	}
	return repo, err == nil, err
}

// ClaimRepo is EnsureRepo for a name that the forge uses now, and records the
// forge's id. If the name was another repo's former one, it no longer is.
func (s *Store) ClaimRepo(ctx context.Context, forgeID, name string) (Repo, error) {
	if forgeID == "" {
		return s.EnsureRepo(ctx, name)
	}
	_, err := s.pool.Exec(ctx, `
		WITH taken AS (DELETE FROM former_names WHERE name = $2)
		INSERT INTO repos (forge_id, name) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET forge_id = $1`, forgeID, name)
	if err != nil {
		return Repo{}, err
	}
	return s.Repo(ctx, name)
}

// FormerNames returns the names that each renamed repo has had, by the repo's id.
func (s *Store) FormerNames(ctx context.Context) (map[int64][]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT repo_id, name FROM former_names`)
	var (
		names = map[int64][]string{}
		id    int64
		name  string
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &name}, func() error {
		names[id] = append(names[id], name)
		return nil
	})
	return names, err
}

const foreignKeyViolation = "23503"

// RenameRepo gives a repo and all that is stored for it a new name. It gives
// false, and changes nothing, if something is stored under that name already.
func (s *Store) RenameRepo(ctx context.Context, repo Repo, forgeID, name string) (renamed bool, err error) {
	err = s.WriteAlone(ctx, Fence{Repo: repo}, func(t *Tx) error {
		if t.Repo.Name == name {
			return nil
		}
		var batch pgx.Batch
		args := pgx.NamedArgs{
			"id": repo.ID, "old": t.Repo.Name, "new": name, "forge_id": forgeID,
			"old_path": names.Path(t.Repo.Name), "new_path": names.Path(name),
		}
		for _, sql := range []string{
			// Listing the new name in the settings is enough to make an empty repo
			// of it. One that holds more is kept by its foreign keys.
			`DELETE FROM schedules WHERE repo_id = (SELECT id FROM repos WHERE name = @new)`,
			`DELETE FROM repos WHERE name = @new`,
			`DELETE FROM former_names WHERE name = @new`,
			`INSERT INTO former_names VALUES (@old, @id) ON CONFLICT (name) DO UPDATE SET repo_id = @id`,
			`UPDATE repos SET name = @new, forge_id = @forge_id WHERE id = @id`,
			`UPDATE finding_embeddings SET repo = @new WHERE repo = @old`,
			`UPDATE recall_blocks SET repo = @new WHERE repo = @old`,
			// A sweep knows a pull request's comments by their links.
			`UPDATE occurrences SET url = overlay(url PLACING @new_path::text FROM strpos(lower(url), '/' || @old_path::text || page) + 1 FOR length(@old_path))
			 FROM unnest('{/pull/, /pulls/, /-/merge_requests/}'::text[]) page
			 WHERE repo_id = @id AND strpos(lower(url), '/' || @old_path || page) > 0`,
		} {
			batch.Queue(sql, args)
		}
		return t.tx.SendBatch(ctx, &batch).Close()
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == foreignKeyViolation {
		return false, nil
	}
	return err == nil, err
}
