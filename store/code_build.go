package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// lockCode orders the opening of a build against the clean-up after another.
const lockCode int32 = 0x70726506

// CodeDigest identifies a file by its path and scrubbed content.
type CodeDigest = [16]byte

// CodeFile is one version of a source file.
type CodeFile struct {
	ID      int64
	Digest  CodeDigest
	Path    string
	Content scrub.Text
}

// CodeSegment is the inverted index of a batch of files.
type CodeSegment struct {
	ID      int64
	FileIDs []int64
	Facts   []byte
}

// CodeBlock holds the posting lists of a run of terms.
type CodeBlock struct {
	LastTerm int64
	Data     []byte
}

// CodeOutline is what a segment knows of one file.
type CodeOutline struct {
	FileID        int64
	Outline, Refs []byte
	ChunkHashes   []int64
}

func (t *Tx) lockCode(ctx context.Context) error {
	_, err := t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, lockCode, int32(t.Repo.ID))
	return err
}

// OpenCodeBuild begins an update of the repo's code index. Until the build is
// published or abandoned, every file and segment of the repo stays.
func (t *Tx) OpenCodeBuild(ctx context.Context) (id int64, err error) {
	if err := t.lockCode(ctx); err != nil {
		return 0, err
	}
	err = t.tx.QueryRow(ctx, `INSERT INTO code_builds (repo_id) VALUES ($1) RETURNING id`, t.Repo.ID).Scan(&id)
	return id, err
}

// SaveCodeBuild records a build's task and, unless it is nil, its manifest.
func (t *Tx) SaveCodeBuild(ctx context.Context, id, taskID int64, manifest []byte) error {
	return t.updateCodeBuild(ctx, `UPDATE code_builds SET task_id = $2, manifest = $3 WHERE id = $1`, id, taskID, manifest)
}

func (t *Tx) updateCodeBuild(ctx context.Context, sql string, args ...any) error {
	tag, err := t.tx.Exec(ctx, sql, args...)
	if err == nil && tag.RowsAffected() == 0 {
		return errNoCodeBuild()
	}
	return err
}

func errNoCodeBuild() error {
	return fault.New(fault.NotFound, "this update of the code index stood still for too long, and was dropped").
		WithHint("run `precedent index` again")
}

// CodeManifest returns a build's manifest, which is nil until all its files are stored.
func (s *Store) CodeManifest(ctx context.Context, buildID int64) (manifest []byte, err error) {
	err = s.pool.QueryRow(ctx, `SELECT manifest FROM code_builds WHERE id = $1`, buildID).Scan(&manifest)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoCodeBuild()
	}
	return manifest, err
}

// CodeFileIDs returns the id of every stored file of the repo, published or not.
func (s *Store) CodeFileIDs(ctx context.Context, repo Repo) (map[CodeDigest]int64, error) {
	rows, _ := s.pool.Query(ctx, `SELECT digest, id FROM code_files WHERE repo_id = $1`, repo.ID)
	return collectCodeFileIDs(rows)
}

func collectCodeFileIDs(rows pgx.Rows) (map[CodeDigest]int64, error) {
	var (
		ids    = map[CodeDigest]int64{}
		digest []byte
		id     int64
	)
	_, err := pgx.ForEachRow(rows, []any{&digest, &id}, func() error {
		ids[CodeDigest(digest)] = id
		return nil
	})
	return ids, err
}

// StageCodeFiles stores files for a build, and returns their ids.
func (t *Tx) StageCodeFiles(ctx context.Context, buildID int64, files []CodeFile) (map[CodeDigest]int64, error) {
	// Two builds that stage the same files in different orders would deadlock.
	if err := t.lockCode(ctx); err != nil {
		return nil, err
	}
	if err := t.updateCodeBuild(ctx, `UPDATE code_builds SET touched_at = now() WHERE id = $1`, buildID); err != nil {
		return nil, err
	}
	var digests, contents [][]byte
	var paths []string
	for _, file := range files {
		digests, paths = append(digests, file.Digest[:]), append(paths, file.Path)
		contents = append(contents, []byte(file.Content.String()))
	}
	_, err := t.tx.Exec(ctx, `
		INSERT INTO code_files (repo_id, digest, path, content)
		SELECT $1, * FROM unnest($2::bytea[], $3::text[], $4::bytea[]) ON CONFLICT DO NOTHING`,
		t.Repo.ID, digests, paths, contents)
	if err != nil {
		return nil, err
	}
	rows, _ := t.tx.Query(ctx, `SELECT digest, id FROM code_files WHERE repo_id = $1 AND digest = ANY($2)`, t.Repo.ID, digests)
	return collectCodeFileIDs(rows)
}

// CodeFiles returns those of the files that are still stored, in the order given and without digests.
func (s *Store) CodeFiles(ctx context.Context, ids []int64) ([]CodeFile, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, path, content FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, n) JOIN code_files USING (id) ORDER BY n`, ids)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (file CodeFile, err error) {
		return file, row.Scan(&file.ID, &file.Path, &file.Content)
	})
}

// CodeSegments returns the repo's segments in a format, published or not, newest first.
func (s *Store) CodeSegments(ctx context.Context, repo Repo, format string) ([]CodeSegment, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, file_ids, facts FROM code_segments WHERE repo_id = $1 AND format = $2 ORDER BY id DESC`, repo.ID, format)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[CodeSegment])
}

// AddCodeSegment stores a segment of the outlines' files. No search sees it until a catalog names it.
func (t *Tx) AddCodeSegment(ctx context.Context, format string, facts []byte, outlines []CodeOutline, blocks []CodeBlock) error {
	fileIDs := make([]int64, len(outlines))
	for i, outline := range outlines {
		fileIDs[i] = outline.FileID
	}
	var id int64
	err := t.tx.QueryRow(ctx, `INSERT INTO code_segments (repo_id, format, file_ids, facts) VALUES ($1, $2, $3, $4) RETURNING id`,
		t.Repo.ID, format, fileIDs, facts).Scan(&id)
	if err != nil {
		return err
	}
	_, err = t.tx.CopyFrom(ctx, pgx.Identifier{"code_outlines"}, []string{"segment_id", "file_id", "outline", "refs", "chunk_hashes"},
		pgx.CopyFromSlice(len(outlines), func(i int) ([]any, error) {
			return []any{id, outlines[i].FileID, outlines[i].Outline, outlines[i].Refs, outlines[i].ChunkHashes}, nil
		}))
	if err != nil {
		return err
	}
	_, err = t.tx.CopyFrom(ctx, pgx.Identifier{"code_postings"}, []string{"segment_id", "last_term", "block"},
		pgx.CopyFromSlice(len(blocks), func(i int) ([]any, error) { return []any{id, blocks[i].LastTerm, blocks[i].Data}, nil }))
	return err
}

// PublishCodeBuild ends a build. Its catalog, which names the files and
// segments, becomes the repo's index unless a later build got there first.
func (t *Tx) PublishCodeBuild(ctx context.Context, buildID int64, catalog []byte, fileIDs, segmentIDs []int64) error {
	if err := t.lockCode(ctx); err != nil {
		return err
	}
	if err := t.updateCodeBuild(ctx, `DELETE FROM code_builds WHERE id = $1`, buildID); err != nil {
		return err
	}
	tag, err := t.tx.Exec(ctx, `
		INSERT INTO code_indexes (repo_id, build_id, built_at, catalog) VALUES ($1, $2, now(), $3)
		ON CONFLICT (repo_id) DO UPDATE SET build_id = $2, built_at = now(), catalog = $3 WHERE code_indexes.build_id < $2`,
		t.Repo.ID, buildID, catalog)
	if err != nil || tag.RowsAffected() == 0 {
		return err
	}
	return t.sweepIfLast(ctx, fileIDs, segmentIDs)
}

// SweepOvertakenBuild follows PublishCodeBuild, with the files and segments of the index that stood
// before. If a later build got there first, it deletes what that one had to leave for this one's sake.
func (t *Tx) SweepOvertakenBuild(ctx context.Context, buildID int64, fileIDs, segmentIDs []int64) error {
	var overtaken bool
	err := t.tx.QueryRow(ctx, `SELECT build_id > $2 FROM code_indexes WHERE repo_id = $1`, t.Repo.ID, buildID).Scan(&overtaken)
	if err != nil || !overtaken {
		return err
	}
	return t.sweepIfLast(ctx, fileIDs, segmentIDs)
}

// sweepIfLast sweeps unless another build is open, which may need any file or segment.
func (t *Tx) sweepIfLast(ctx context.Context, fileIDs, segmentIDs []int64) error {
	// A command that was killed while it staged leaves a build with no task.
	var others bool
	err := t.tx.QueryRow(ctx, `
		WITH abandoned AS (
			DELETE FROM code_builds b WHERE repo_id = $1 AND CASE
				WHEN task_id IS NULL THEN touched_at < now() - interval '10 minutes'
				ELSE NOT EXISTS (SELECT FROM tasks WHERE id = b.task_id AND status NOT IN ('done', 'failed')) END
			RETURNING id)
		SELECT EXISTS (SELECT FROM code_builds WHERE repo_id = $1 AND id NOT IN (SELECT id FROM abandoned))`, t.Repo.ID).Scan(&others)
	if err != nil || others {
		return err
	}
	return t.sweepCode(ctx, fileIDs, segmentIDs)
}

// sweepCode deletes every file and segment of the repo but those named.
func (t *Tx) sweepCode(ctx context.Context, fileIDs, segmentIDs []int64) error {
	rows, _ := t.tx.Query(ctx, `SELECT id FROM code_files WHERE repo_id = $1 EXCEPT SELECT unnest($2::bigint[])`, t.Repo.ID, fileIDs)
	gone, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`DELETE FROM code_segments WHERE repo_id = $1 AND id NOT IN (SELECT unnest($2::bigint[]))`, t.Repo.ID, segmentIDs)
	if len(gone) > 0 {
		batch.Queue(carryCodeVectors, segmentIDs, gone)
		batch.Queue(`DELETE FROM code_outlines WHERE segment_id = ANY($1) AND file_id = ANY($2)`, segmentIDs, gone)
		batch.Queue(`DELETE FROM code_files WHERE id = ANY($1)`, gone)
	}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// AbandonCodeBuild ends a build that will never be published.
func (t *Tx) AbandonCodeBuild(ctx context.Context, id int64) error {
	_, err := t.tx.Exec(ctx, `DELETE FROM code_builds WHERE id = $1`, id)
	return err
}

// LaterCodeBuild reports whether a task waits to update the repo's index after the given build.
func (s *Store) LaterCodeBuild(ctx context.Context, repo Repo, buildID int64) (later bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM code_builds b JOIN tasks t ON t.id = b.task_id
			WHERE b.repo_id = $1 AND b.id > $2 AND t.status NOT IN ('done', 'failed'))`, repo.ID, buildID).Scan(&later)
	return later, err
}

// DeleteCodeIndex removes the repo's code index, with its vectors and any
// update under way, and returns how many files were stored.
func (t *Tx) DeleteCodeIndex(ctx context.Context) (files int64, err error) {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM code_indexes WHERE repo_id = $1`, t.Repo.ID)
	batch.Queue(`DELETE FROM code_builds WHERE repo_id = $1`, t.Repo.ID)
	batch.Queue(`DELETE FROM code_segments WHERE repo_id = $1`, t.Repo.ID)
	batch.Queue(`WITH gone AS (DELETE FROM code_files WHERE repo_id = $1 RETURNING path) SELECT count(DISTINCT path) FROM gone`, t.Repo.ID).
		QueryRow(func(row pgx.Row) error { return row.Scan(&files) })
	err = t.tx.SendBatch(ctx, &batch).Close()
	return files, err
}
