package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/repo"
)

// Repo is a repository as it stood in one purge epoch.
type Repo struct {
	ID    int64
	Name  string // owner/name, in lower case
	Epoch int64
}

// Ref is all that a job is told: ids, never text. ID names the row that the
// job works on, in the table that its kind implies.
type Ref struct {
	RepoID int64 `json:"repo_id"`
	Epoch  int64 `json:"epoch"`
	ID     int64 `json:"id"`
}

// Ref refers to the row id of this repo.
func (r Repo) Ref(id int64) Ref { return Ref{RepoID: r.ID, Epoch: r.Epoch, ID: id} }

// EnsureRepo returns the named repo, and creates it if it is new.
func (s *Store) EnsureRepo(ctx context.Context, name string) (Repo, error) {
	name, err := repo.Name(name)
	if err != nil {
		return Repo{}, err
	}
	if repo, err := s.Repo(ctx, name); !fault.Is(err, fault.NotFound) {
		return repo, err
	}
	if _, err := s.pool.Exec(ctx, `INSERT INTO repos (name) VALUES ($1) ON CONFLICT DO NOTHING`, name); err != nil {
		return Repo{}, err
	}
	return s.Repo(ctx, name)
}

// Repo returns the repo that has or once had the name, or fault.NotFound.
func (s *Store) Repo(ctx context.Context, name string) (Repo, error) {
	name, err := repo.Name(name)
	if err != nil {
		return Repo{}, err
	}
	var repo Repo
	err = s.pool.QueryRow(ctx, `
		SELECT id, name, epoch FROM repos WHERE name = $1 OR id = (SELECT repo_id FROM former_names WHERE name = $1)
		ORDER BY name = $1 DESC LIMIT 1`, name).Scan(&repo.ID, &repo.Name, &repo.Epoch)
	if errors.Is(err, pgx.ErrNoRows) {
		return Repo{}, fault.New(fault.NotFound, "nothing is stored for %s", name).
			WithHint("`precedent status` lists the known repos")
	}
	return repo, err
}

// RepoOf returns a job's repo, or fault.Purged if it was purged after the job was made.
func (s *Store) RepoOf(ctx context.Context, ref Ref) (Repo, error) {
	repo := Repo{ID: ref.RepoID, Epoch: ref.Epoch}
	err := s.pool.QueryRow(ctx, `SELECT name FROM repos WHERE id = $1 AND epoch = $2`, ref.RepoID, ref.Epoch).Scan(&repo.Name)
	if errors.Is(err, pgx.ErrNoRows) {
		return Repo{}, errPurged()
	}
	return repo, err
}

// Repos lists every repo by name.
func (s *Store) Repos(ctx context.Context) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, epoch FROM repos ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

func errPurged() error {
	return fault.New(fault.Purged, "the repo was purged while this work was under way")
}
