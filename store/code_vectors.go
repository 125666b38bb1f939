package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

// CodeChunk is a run of a file's lines, numbered from 0.
type CodeChunk struct {
	FileID int64
	Chunk  int
	Hash   int64 // of its text
}

// carryCodeVectors hands the vectors of files that are about to go ($2) to the
// chunks with the same text in the live segments ($1), so that an edit or a
// rename pays only for what it changed.
const carryCodeVectors = `
	WITH old AS MATERIALIZED (SELECT DISTINCT ON (hash) * FROM code_vectors WHERE file_id = ANY($2))
	INSERT INTO code_vectors (repo_id, file_id, chunk, hash, space, signs, embedding)
	SELECT old.repo_id, o.file_id, c.n - 1, old.hash, old.space, old.signs, old.embedding
	FROM code_outlines o JOIN code_files f ON f.id = o.file_id, unnest(o.chunk_hashes) WITH ORDINALITY c (hash, n), old
	WHERE EXISTS (SELECT FROM old) AND old.hash = c.hash AND o.segment_id = ANY($1) AND o.file_id <> ALL($2)
	  AND NOT EXISTS (SELECT FROM code_embedded WHERE file_id = o.file_id)
	ON CONFLICT DO NOTHING`

// UnembeddedCodeFiles returns, in order, those of the files that have yet to be embedded in the space.
func (s *Store) UnembeddedCodeFiles(ctx context.Context, fileIDs []int64, space string) ([]int64, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT f.id FROM unnest($1::bigint[]) f (id)
		WHERE NOT EXISTS (SELECT FROM code_embedded WHERE file_id = f.id AND space = $2) ORDER BY f.id`, fileIDs, space)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// CodeVectors returns the vectors that the repo already has in the space for any of these texts.
func (s *Store) CodeVectors(ctx context.Context, repo Repo, space string, hashes []int64) (map[int64][]float32, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT h.hash, v.embedding::vector FROM unnest($3::bigint[]) h (hash),
		LATERAL (SELECT embedding FROM code_vectors WHERE repo_id = $1 AND hash = h.hash AND space = $2 LIMIT 1) v`,
		repo.ID, space, hashes)
	var (
		vectors = map[int64][]float32{}
		hash    int64
		vector  pgvector.Vector
	)
	_, err := pgx.ForEachRow(rows, []any{&hash, &vector}, func() error {
		vectors[hash], vector = vector.Slice(), pgvector.Vector{}
		return nil
	})
	return vectors, err
}

// PutCodeVectors stores the vector of each chunk, in place of one from any
// other space, and marks the finished files as embedded. It passes over a file
// that has gone, and a chunk whose text has no vector.
func (t *Tx) PutCodeVectors(ctx context.Context, space string, chunks []CodeChunk, vectors map[int64][]float32, finished []int64) error {
	var (
		fileIDs, hashes []int64
		numbers         []int32
		embeddings      []pgvector.Vector
	)
	for _, chunk := range chunks {
		if vector := vectors[chunk.Hash]; vector != nil {
			fileIDs, numbers, hashes = append(fileIDs, chunk.FileID), append(numbers, int32(chunk.Chunk)), append(hashes, chunk.Hash)
			embeddings = append(embeddings, pgvector.NewVector(vector))
		}
	}
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO code_vectors (repo_id, space, file_id, chunk, hash, signs, embedding)
		SELECT $1, $2, v.file_id, v.chunk, v.hash, binary_quantize(v.embedding), v.embedding::halfvec
		FROM unnest($3::bigint[], $4::integer[], $5::bigint[], $6::vector[]) v (file_id, chunk, hash, embedding)
		JOIN code_files f ON f.id = v.file_id
		ON CONFLICT (file_id, chunk) DO UPDATE
		SET space = excluded.space, hash = excluded.hash, signs = excluded.signs, embedding = excluded.embedding`,
		t.Repo.ID, space, fileIDs, numbers, hashes, embeddings)
	batch.Queue(`
		INSERT INTO code_embedded (file_id, space) SELECT id, $2 FROM code_files WHERE id = ANY($1)
		ON CONFLICT (file_id) DO UPDATE SET space = $2`, finished, space)
	return t.tx.SendBatch(ctx, &batch).Close()
}

// HasCodeVectors reports whether a query embedded in the space would have anything to be compared with.
func (s *Store) HasCodeVectors(ctx context.Context, repo Repo, space string) (has bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM code_vectors WHERE repo_id = $1 AND space = $2)`, repo.ID, space).Scan(&has)
	return has, err
}

// CodeNeighbour is a chunk and its cosine with a query.
type CodeNeighbour struct {
	FileID     int64
	Chunk      int
	Similarity float64
}

// rescoredPerNeighbour is how many chunks near by their signs get an exact look, for each one wanted.
const rescoredPerNeighbour = 10

// Nearest returns the chunks nearest to a unit vector, nearest first.
func (v *CodeView) Nearest(ctx context.Context, space string, vector []float32, limit int) ([]CodeNeighbour, error) {
	rows, _ := v.tx.Query(ctx, `
		SELECT file_id, chunk, -(embedding <#> $3::vector::halfvec) AS similarity FROM (
			SELECT file_id, chunk, embedding FROM code_vectors WHERE repo_id = $1 AND space = $2
			ORDER BY signs <~> (SELECT binary_quantize($3::vector)), file_id, chunk LIMIT $4) near
		ORDER BY similarity DESC, file_id, chunk LIMIT $5`,
		v.repoID, space, pgvector.NewVector(vector), limit*rescoredPerNeighbour, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[CodeNeighbour])
}
