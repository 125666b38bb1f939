package codeindex

import (
	"encoding/binary"

	"precedent/internal/fault"
)

// encoder and decoder are the two ends of everything that the index stores as
// bytes. A search decodes a whole catalog as its process starts, so strings
// are cut from one copy of the data rather than allocated.
type encoder []byte

func (e *encoder) ints(values ...int) {
	for _, v := range values {
		*e = binary.AppendUvarint(*e, uint64(v))
	}
}

func (e *encoder) hash(v uint64) { *e = binary.LittleEndian.AppendUint64(*e, v) }

func (e *encoder) strings(values ...string) {
	for _, v := range values {
		e.ints(len(v))
		*e = append(*e, v...)
	}
}

// decoder gives zeros once the data has run out, and remembers that it did.
type decoder struct {
	rest    string
	damaged bool
}

func (d *decoder) int() int {
	var v int
	for i := 0; i < len(d.rest) && i < 8; i++ {
		c := d.rest[i]
		v |= int(c&0x7f) << (7 * i)
		if c < 0x80 {
			d.rest = d.rest[i+1:]
			return v
		}
	}
	return d.fail()
}

// count reads the length of a list, which cannot be more than the bytes left.
func (d *decoder) count() int {
	if n := d.int(); n <= len(d.rest) {
		return n
	}
	return d.fail()
}

func (d *decoder) take(n int) string {
	if n > len(d.rest) {
		n = d.fail()
	}
	s := d.rest[:n]
	d.rest = d.rest[n:]
	return s
}

func (d *decoder) string() string { return d.take(d.count()) }

func (d *decoder) hash() uint64 {
	var b [8]byte
	copy(b[:], d.take(len(b)))
	return binary.LittleEndian.Uint64(b[:])
}

func (d *decoder) fail() int {
	d.rest, d.damaged = "", true
	return 0
}

func (d *decoder) err() error {
	if d.damaged {
		return fault.New(fault.Internal, "the code index is damaged").
			WithHint("delete the repo's rows from the table code_segments, and run `precedent index` again")
	}
	return nil
}
