package store

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/testkit/pgtest"
	"precedent/migrations"
)

// addFindings stores n findings, and returns their ids in order.
func addFindings(t *testing.T, s *Store, repo Repo, n int) []int64 {
	t.Helper()
	threads := make([]Thread, n)
	for i := range threads {
		threads[i] = threadOn(fmt.Sprint(i), fmt.Sprintf("call(%d)", i), "why?")
	}
	return slices.Sorted(slices.Values(putThreads(t, s, repo, threads...).FindingIDs))
}

// sketchOf names a sketch's finding and the write that made it.
func sketchOf(mark string, id int64) string { return fmt.Sprint(mark, " ", id) }

func markedVectors(mark string, embedding []float32, ids ...int64) []Vector {
	vectors := make([]Vector, len(ids))
	for i, id := range ids {
		vectors[i] = Vector{FindingID: id, Embedding: embedding, Terms: []byte(sketchOf(mark, id)), Signs: []byte(sketchOf(mark, id))}
	}
	return vectors
}

func putVectors(t *testing.T, s *Store, repo Repo, model string, vectors []Vector) (written int) {
	t.Helper()
	write(t, s, repo, func(tx *Tx) (err error) {
		written, err = tx.PutVectors(t.Context(), model, vectors)
		return err
	})
	return written
}

func memoryOf(t *testing.T, s *Store, repo Repo, model string) *Memory {
	t.Helper()
	memory, err := s.Memory(t.Context(), repo, model, 0)
	check(t, err)
	return memory
}

// wantSketches checks that both scans give each of the findings once, with its own sketch.
func wantSketches(t *testing.T, memory *Memory, mark string, ids ...int64) {
	t.Helper()
	var got, want []string
	for _, id := range ids {
		line := fmt.Sprint(id, ": ", sketchOf(mark, id))
		want = append(want, line, line)
	}
	visit := func(id int64, sketch []byte) { got = append(got, fmt.Sprint(id, ": ", string(sketch))) }
	check(t, memory.Terms(t.Context(), visit))
	check(t, memory.Signs(t.Context(), visit))
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("sketches (-want +got):\n%s", diff)
	}
}

var east, north = []float32{1, 0}, []float32{0, 1}

func TestAVectorIsReplacedAndModelsStayApart(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	ids := addFindings(t, s, repo, 2)
	putVectors(t, s, repo, "a", markedVectors("first", east, ids...))
	putVectors(t, s, repo, "b", markedVectors("other", east, ids[0]))
	putVectors(t, s, repo, "a", markedVectors("second", north, ids[0], ids[1], ids[1]))

	if n := pgtest.Value[int](t, s.pool, `SELECT count(*) FROM finding_embeddings`); n != 3 {
		t.Errorf("%d rows, want 3", n)
	}
	wantSketches(t, memoryOf(t, s, repo, "a"), "second", ids...)
	wantSketches(t, memoryOf(t, s, repo, "b"), "other", ids[0])
	for model, want := range map[string][]Neighbour{"a": {{ids[0], 1}, {ids[1], 1}}, "b": {{ids[0], 0}}} {
		got, err := memoryOf(t, s, repo, model).Nearest(t.Context(), [][]float32{north}, [][]int64{ids}, 5)
		check(t, err)
		if diff := cmp.Diff([][]Neighbour{want}, got); diff != "" {
			t.Errorf("model %s: %s", model, diff)
		}
	}
}

func TestNearestOrdersEachShortlistByCosine(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	ids := addFindings(t, s, repo, 3)
	for i, embedding := range [][]float32{{-1, 0}, north, east} {
		putVectors(t, s, repo, "m", markedVectors("", embedding, ids[i]))
	}
	got, err := memoryOf(t, s, repo, "m").Nearest(t.Context(), [][]float32{east, north, east}, [][]int64{ids, nil, ids[:1]}, 2)
	check(t, err)
	if diff := cmp.Diff([][]Neighbour{{{ids[2], 1}, {ids[1], 0}}, nil, {{ids[0], -1}}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASketchGoesWithItsVectorHoweverThatIsDeleted(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	shop, blog := ensureRepo(t, s, "acme/shop"), ensureRepo(t, s, "acme/blog")
	ids, kept := addFindings(t, s, shop, 600), addFindings(t, s, blog, 3)
	putVectors(t, s, shop, "m", markedVectors("shop", east, ids...))
	putVectors(t, s, blog, "m", markedVectors("blog", east, kept...))

	execSQL(t, s, fmt.Sprintf(`DELETE FROM findings WHERE id BETWEEN %d AND %d`, ids[5], ids[589]))
	wantSketches(t, memoryOf(t, s, shop, "m"), "shop", slices.Concat(ids[:5], ids[590:])...)

	name := "Acme/Shop"
	if pgtest.Value[bool](t, s.pool, `SELECT NOT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i')`) {
		name = shop.Name
	}
	execSQL(t, s, `DELETE FROM finding_embeddings WHERE repo = '`+name+`'`)
	wantSketches(t, memoryOf(t, s, shop, "m"), "")
	wantSketches(t, memoryOf(t, s, blog, "m"), "blog", kept...)

	for _, statement := range []string{`DELETE FROM finding_embeddings`, `TRUNCATE finding_embeddings`} {
		putVectors(t, s, blog, "m", markedVectors("blog", east, kept...))
		execSQL(t, s, statement)
		if n := pgtest.Value[int](t, s.pool, `SELECT count(*) FROM recall_blocks`); n != 0 {
			t.Errorf("%s left %d blocks", statement, n)
		}
	}
}

func TestWritersAndDeletersOfOneBlockLoseNothing(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	ids := addFindings(t, s, repo, 40)
	putVectors(t, s, repo, "m", markedVectors("", east, ids[20:]...))
	var group sync.WaitGroup
	for i := range 40 {
		group.Go(func() {
			err := s.Write(t.Context(), Fence{Repo: repo}, func(tx *Tx) (err error) {
				if i < 20 {
					_, err = tx.PutVectors(t.Context(), "m", markedVectors("", east, ids[i], ids[(i+1)%20]))
				} else {
					_, err = tx.tx.Exec(t.Context(), `DELETE FROM findings WHERE id = $1`, ids[i])
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantSketches(t, memoryOf(t, s, repo, "m"), "", ids[:20]...)
}

func TestNoVectorIsWrittenForAFindingThatIsGoneOrAnothers(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	shop, blog := ensureRepo(t, s, "acme/shop"), ensureRepo(t, s, "acme/blog")
	ids, foreign := addFindings(t, s, shop, 2), addFindings(t, s, blog, 1)
	execSQL(t, s, fmt.Sprint(`DELETE FROM findings WHERE id = `, ids[0]))
	if n := putVectors(t, s, shop, "m", markedVectors("", east, ids[0], ids[1], foreign[0])); n != 1 {
		t.Errorf("wrote %d, want 1", n)
	}
	wantSketches(t, memoryOf(t, s, shop, "m"), "", ids[1])
}

func TestFindingsWithoutVectorPagesThroughOneRepo(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	shop, blog := ensureRepo(t, s, "acme/shop"), ensureRepo(t, s, "acme/blog")
	ids := addFindings(t, s, shop, 5)
	addFindings(t, s, blog, 2)
	putVectors(t, s, shop, "m", markedVectors("", east, ids[0], ids[2]))
	putVectors(t, s, shop, "other", markedVectors("", east, ids[1]))
	for after, want := range map[int64][]int64{0: {ids[1], ids[3]}, ids[3]: {ids[4]}, ids[4]: nil} {
		findings, err := s.FindingsWithoutVector(t.Context(), shop, "m", after, 2)
		check(t, err)
		var got []int64
		for _, f := range findings {
			got = append(got, f.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %d: got %v, want %v", after, got, want)
		}
	}
}

func TestTheVectorMigrationCanRunAgain(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	repo := ensureRepo(t, s, "acme/shop")
	ids := addFindings(t, s, repo, 1)
	putVectors(t, s, repo, "m", markedVectors("", east, ids...))
	names, err := fs.Glob(migrations.Files, "*_vectors.sql")
	check(t, err)
	migration, err := fs.ReadFile(migrations.Files, strings.Join(names, ""))
	check(t, err)
	execSQL(t, s, string(migration))
	wantSketches(t, memoryOf(t, s, repo, "m"), "", ids...)
}
