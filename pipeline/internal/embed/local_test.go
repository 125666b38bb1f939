package embed

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"precedent/internal/scrub"
	"precedent/internal/testkit/golden"
)

func localVectors(t *testing.T, dim int, code ...string) [][]float32 {
	t.Helper()
	texts := make([]scrub.Text, len(code))
	for i := range code {
		texts[i] = scrub.Clean(code[i])
	}
	vectors, err := NewLocal(dim).Embed(t.Context(), texts)
	if err != nil {
		t.Fatal(err)
	}
	return vectors
}

func innerProduct(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// Stored vectors are compared with new ones under the same key. If this fails,
// raise localVersion.
func TestLocalVectorsDoNotChangeUnderOneKey(t *testing.T) {
	t.Parallel()
	var got strings.Builder
	for _, dim := range []int{0, 3072} {
		for _, code := range []string{
			"rows, err := s.db.QueryContext(ctx, query)",
			"for line in self.lines:\n    total_cents += line.price * 100",
			"const größe = parseHTTPHeader(名前);",
			"}",
		} {
			hash := sha256.New()
			if err := binary.Write(hash, binary.LittleEndian, localVectors(t, dim, code)[0]); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&got, "%s %x %q\n", NewLocal(dim).Space().Key, hash.Sum(nil)[:8], code)
		}
	}
	golden.Equal(t, "local_vectors.golden", got.String())
}

func TestLocalVectorsFollowTheCode(t *testing.T) {
	t.Parallel()
	v := localVectors(t, 0,
		"total := applyCoupon(order.Subtotal, coupon.Percent)",
		"total:=applyCoupon(\n\torder.Subtotal,coupon.Percent)",
		"total = apply_coupon(order.subtotal, coupon.percent)",
		"conn := dialBroker(config.Address, retry.Limit)",
	)
	reformatted, ported, unrelated := innerProduct(v[0], v[1]), innerProduct(v[0], v[2]), innerProduct(v[0], v[3])
	if reformatted < 0.999 || ported < 0.55 || unrelated > 0.2 {
		t.Errorf("cosines: reformatted %.2f, ported %.2f, unrelated %.2f", reformatted, ported, unrelated)
	}
}

func TestLocalVectorsAreUnitOrNil(t *testing.T) {
	t.Parallel()
	for _, dim := range []int{1, 2, 7, 1536} {
		vectors := localVectors(t, dim, " \n\t", "}", "a b", strings.Repeat("x = y + 1; ", 2000))
		if vectors[0] != nil {
			t.Errorf("blank text has a vector of %d", dim)
		}
		for _, v := range vectors[1:] {
			if len(v) != dim || math.Abs(innerProduct(v, v)-1) > 1e-5 {
				t.Errorf("got %d coordinates and a square of %v, want %d and 1", len(v), innerProduct(v, v), dim)
			}
		}
	}
}
