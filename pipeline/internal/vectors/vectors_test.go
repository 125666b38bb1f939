package vectors

import (
	"testing"

	"precedent/store"
)

func TestAPanicWhileSketchingReachesTheJob(t *testing.T) {
	t.Parallel()
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
	}()
	sketch(make([]store.Finding, 2), make([][]float32, 1)) // one embedding short
}
