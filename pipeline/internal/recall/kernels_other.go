//go:build !amd64

package recall

func sift(kept []rival, c *comparison) []rival { return kept[:siftGo(kept, c)] }

func narrow(rivals []rival, c *comparison) []rival { return rivals[:narrowGo(rivals, c)] }

func (r *cellRow) fill() float32 { return r.fillFrom(0) }
