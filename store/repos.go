package store

import (
	"context"
	"errors"
	"path"

	"github.com/jackc/pgx/v5"
	"github.com/xrash/smetrics"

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
	if repo, err := s.repoNamed(ctx, name); !errors.Is(err, pgx.ErrNoRows) {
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
	repo, err := s.repoNamed(ctx, name)
	if errors.Is(err, pgx.ErrNoRows) {
		return Repo{}, s.nothingStored(ctx, name)
	}
	return repo, err
}

func (s *Store) repoNamed(ctx context.Context, name string) (repo Repo, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT id, name, epoch FROM repos WHERE name = $1 OR id = (SELECT repo_id FROM former_names WHERE name = $1)
		ORDER BY name = $1 DESC LIMIT 1`, name).Scan(&repo.ID, &repo.Name, &repo.Epoch)
	return repo, err
}

// Unused returns nil if the repo is in use. Otherwise it says so, and which name may have been meant.
func (s *Store) Unused(ctx context.Context, name string) *fault.Error {
	var used bool
	err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM repos r WHERE name = $1 AND `+repoInUse+`)`, name).Scan(&used)
	if err != nil || used {
		return nil // it is only a note
	}
	return s.nothingStored(ctx, name)
}

// nothingStored suggests the known repo whose name is a few letters away, or differs only in its owner.
func (s *Store) nothingStored(ctx context.Context, name string) *fault.Error {
	why := fault.New(fault.NotFound, "nothing is stored for %s", name).WithHint("`precedent status` lists the known repos")
	known, _ := s.ReposInUse(ctx) // without them the first hint stays
	const mostEdits = 3
	least := mostEdits + 1
	for _, other := range known {
		edits := smetrics.WagnerFischer(name, other.Name, 1, 1, 1)
		if path.Base(name) == path.Base(other.Name) {
			edits = min(edits, mostEdits)
		}
		if edits > 0 && edits < least {
			least, why = edits, why.WithHint("did you mean %s?", other.Name)
		}
	}
	return why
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

// repoInUse holds if the repo r has something stored, or work that will store something. It does
// not for one that was purged, or one that was only named in a review, perhaps by mistake.
const repoInUse = `(EXISTS (SELECT FROM findings WHERE repo_id = r.id)
	OR EXISTS (SELECT FROM rules WHERE repo_id = r.id)
	OR EXISTS (SELECT FROM tasks WHERE repo_id = r.id AND kind <> 'purge')
	OR EXISTS (SELECT FROM reviews WHERE repo_id = r.id AND post)
	OR EXISTS (SELECT FROM deliveries WHERE repo_id = r.id AND event IS NOT NULL))`

// ReposInUse lists by name the repos that are in use.
func (s *Store) ReposInUse(ctx context.Context) ([]Repo, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, epoch FROM repos r WHERE `+repoInUse+` ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Repo])
}

func errPurged() error {
	return fault.New(fault.Purged, "the repo was purged while this work was under way")
}
