package forge

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWritesAreSpaced(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, start := pacer{interval: time.Second}, time.Now()
		var writers sync.WaitGroup
		for range 5 {
			writers.Go(func() { _ = p.wait(t.Context()) })
		}
		writers.Wait()
		if took := time.Since(start); took != 4*time.Second {
			t.Errorf("five writes took %v, want 4s", took)
		}
	})
}
