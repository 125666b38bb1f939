package recall

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
	"precedent/store"
)

func unit(v []float32) []float32 {
	norm := float32(math.Sqrt(cosine(v, v)))
	for i := range v {
		v[i] /= norm
	}
	return v
}

func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// space makes vectors as sums of a few of its directions, and of one that all share.
type space struct {
	random     *rand.Rand
	directions [][]float32
	lean       float32
}

func newSpace(dim int, sparse bool, lean float32) space {
	s := space{random: rand.New(rand.NewPCG(1, uint64(dim))), lean: lean}
	for range 60 {
		direction := make([]float32, dim)
		direction[s.random.IntN(dim)] = 1
		for i := 0; i < dim && !sparse; i++ {
			direction[i] = float32(s.random.NormFloat64())
		}
		s.directions = append(s.directions, unit(direction))
	}
	return s
}

func (s space) vectors(n int) [][]float32 {
	vectors := make([][]float32, n)
	for v := range vectors {
		sum := make([]float32, len(s.directions[0]))
		for term := range 6 {
			direction, weight := s.directions[0], s.lean
			if term > 0 {
				direction, weight = s.directions[1+s.random.IntN(len(s.directions)-1)], 0.5+s.random.Float32()
			}
			for i, x := range direction {
				sum[i] += weight * x
			}
		}
		vectors[v] = unit(sum)
	}
	return vectors
}

func scanOf(queries, stored [][]float32) *signScan {
	scan := newSignScan(queries)
	for id, v := range stored {
		scan.visit(int64(id), SketchSigns(v))
	}
	scan.compareBlock()
	return scan
}

func TestShortlistsHoldTheExactNeighboursInAnySpace(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]space{
		"sparse": newSpace(512, true, 0), "narrow": newSpace(48, false, 0), "odd": newSpace(1100, false, 1),
		"all alike": newSpace(1536, false, 4), "wide": newSpace(3072, false, 2),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			queries, stored := s.vectors(8), s.vectors(800)
			scan, held, listed := scanOf(queries, stored), 0, 0
			for q, query := range queries {
				exact := make(top, 0, neighbours)
				for id, v := range stored {
					exact.offer(hit{int64(id), cosine(query, v)})
				}
				_, shortlist := scan.result(q)
				listed += len(shortlist)
				for _, h := range exact {
					if slices.Contains(shortlist, h.id) {
						held++
					}
				}
			}
			if held < len(queries)*neighbours*95/100 || listed > len(queries)*len(stored)/10 {
				t.Errorf("the shortlists hold %d of %d neighbours, among %d", held, len(queries)*neighbours, listed)
			}
		})
	}
}

func TestStandoutDoesNotDependOnTheScaleOfCosines(t *testing.T) {
	t.Parallel()
	for _, lean := range []float32{0, 4} {
		s := newSpace(256, false, lean)
		stored := s.vectors(300)
		nearby, _ := scanOf(stored[:1], stored).result(0)
		if same, other := nearby.standout(1), nearby.standout(cosine(stored[0], stored[1])); same < 1 || other > 0 {
			t.Errorf("with a mean cosine of %.2f, the same vector stands out by %.1f and another by %.1f", nearby.mean, same, other)
		}
	}
}

// If this fails, stored sketches no longer match new queries.
func TestSketchesDoNotChange(t *testing.T) {
	t.Parallel()
	got := ""
	for _, code := range []string{injection, nPlusOne, licence + "\n" + overflow} {
		f := store.Finding{Path: "shop/cart/total_test.go", QuotedCode: scrub.Clean(code), Context: scrub.Clean(filler(12) + "\n" + code)}
		got += fmt.Sprintf("terms %.8x\n", sha256.Sum256(SketchTerms(f)))
	}
	for _, dim := range []int{3, 512, 1536} {
		vector := make([]float32, dim)
		for i := range vector {
			vector[i] = float32(i*i%17-8) / 128
		}
		got += fmt.Sprintf("signs %.8x\n", sha256.Sum256(SketchSigns(vector)))
	}
	golden.Equal(t, "sketches.golden", got)
}

func TestATeamKeepsItsNearestFindingsOnShorterLists(t *testing.T) {
	t.Parallel()
	s := newSpace(512, true, 0)
	queries, stored := s.vectors(30), s.vectors(6*blockSize)
	alone, team := scanOf(queries, stored), newSignScan(queries)
	team.teams = [][]probe{team.probes}
	var windows []nearby
	for id, v := range stored {
		team.visit(int64(id), SketchSigns(v))
	}
	team.shareBars()
	var listed []int64
	listedAlone := 0
	for q, query := range queries {
		exact := make(top, 0, neighbours)
		for id, v := range stored {
			exact.offer(hit{int64(id), cosine(query, v)})
		}
		for _, h := range exact {
			windows = append(windows, nearby{nearest: []store.Neighbour{{FindingID: h.id, Cosine: h.score}}})
		}
		_, ids := team.result(q)
		_, idsAlone := alone.result(q)
		listed, listedAlone = append(listed, ids...), listedAlone+len(idsAlone)
	}
	nearest, _ := mergeWindows(windows)
	for _, h := range nearest {
		if !slices.Contains(listed, h.id) {
			t.Errorf("finding %d, at %.2f, is on no shortlist", h.id, h.score)
		}
	}
	if len(listed) > listedAlone/2 {
		t.Errorf("%d are listed, and %d with no team", len(listed), listedAlone)
	}
}
